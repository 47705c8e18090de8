package hudson.model.queue

abstract class CauseOfBlockage {}

abstract class QueueTaskDispatcher {}
