-- The health of a Jenkins resource, from the conditions that the jenkube controller writes.
local status = obj.status or {}
local byType = {}
for _, condition in ipairs(status.conditions or {}) do
  byType[condition.type] = condition
end

if status.observedGeneration ~= obj.metadata.generation or byType.Ready == nil then
  return { status = "Progressing", message = "The jenkube controller has not seen this spec yet." }
end
if byType.Stalled ~= nil and byType.Stalled.status == "True" then
  return { status = "Degraded", message = byType.Stalled.message }
end
if byType.Reconciling ~= nil and byType.Reconciling.status == "True" then
  return { status = "Progressing", message = byType.Reconciling.message }
end
if byType.Ready.reason == "Stopped" then
  return { status = "Suspended", message = byType.Ready.message }
end
if byType.Ready.status == "True" then
  return { status = "Healthy", message = byType.Ready.message }
end
return { status = "Progressing", message = byType.Ready.message }
