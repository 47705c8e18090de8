// Drives the preview's state at random, with the editor's own history and the real engine.
// Only the browser's storage is a stand-in. `test/preview/` has the same events in a real browser.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";

import { build } from "esbuild";
import fc from "fast-check";
import { importValues, validate } from "jenkube";

import { read, root, temporaryFolder } from "./support.js";

const bundle = join(temporaryFolder(), "state.mjs");
const modules = ["examples.js", ...["document", "drafts", "history", "link", "store", "verdict"].map((name) => `state/${name}.js`)];
await build({
  stdin: {
    contents: `${modules.map((file) => `export * from "./${file}";`).join("")}
      export { redo, undo } from "@codemirror/commands"; export { EditorState, Transaction } from "@codemirror/state";`,
    resolveDir: join(root, "js/src/preview"),
  },
  bundle: true,
  format: "esm",
  outfile: bundle,
  loader: { ".yaml": "text" },
  plugins: [{ name: "engine", setup: (it) => it.onResolve({ filter: /library\/api/ }, () => ({ path: join(root, "js/dist/index.js"), external: true })) }],
});
const preview = await import(bundle);

const storage = () =>
  Object.create({
    getItem(key) {
      return Object.hasOwn(this, key) ? this[key] : null;
    },
    setItem(key, value) {
      this[key] = value;
    },
    removeItem(key) {
      delete this[key];
    },
  });

/** One tab of the browser, tied together as in `main.ts`. */
class Tab {
  session = storage();
  clock = 0;

  constructor(local) {
    this.local = local;
    this.load();
  }

  load() {
    this.drafts = new preview.Drafts(new preview.Store(() => this.local), new preview.Store(() => this.session));
    const first = this.drafts.restore() ?? preview.ofExample(preview.EXAMPLES[0]);
    this.state = preview.EditorState.create({ doc: first.spec, extensions: preview.withDocument(first) });
    assert.ok(this.drafts.save(this.document));
  }

  get document() {
    return preview.documentOf(this.state);
  }

  dispatch = (transaction) => {
    this.state = transaction.state;
    assert.ok(this.drafts.save(this.document));
  };

  /** The history joins changes that follow each other quickly. */
  change(from, to, insert, isQuick) {
    this.clock += isQuick ? 1 : 10_000;
    this.dispatch(this.state.update({ changes: { from, to, insert }, annotations: preview.Transaction.time.of(this.clock) }));
  }

  send(event) {
    this.dispatch(this.state.update(preview.sending(this.state, event)));
  }

  open(document) {
    this.send({ type: "open", document });
  }
}

function verdict(document) {
  const { plans, lack } = preview.verdictOf(document, validate(document.spec).diagnostics);
  return { plans: plans.map(({ pod, steps }) => ({ pod, steps })), lack };
}

const SECRET_VALUE = "c2VjcmV0";
const DEMO = read("fixtures/demo/jenkins.yaml").toString();
const LIVE = read("fixtures/demo/live.yaml").toString();
const MINIMAL = "apiVersion: jenkins.io/v1alpha2\nkind: Jenkins\nmetadata: {name: ci}\n";
const PASTES = [DEMO, MINIMAL, `${MINIMAL}spec: {master: {annotations: {password: hunter2}}}\n`, `${MINIMAL}sepc: {}\n`, ""];
const STATES = [LIVE, `${LIVE}\n---\n{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: ${SECRET_VALUE}}}`, `data: {a: ${SECRET_VALUE}}\n[`, MINIMAL, ""];
/** Each replaces the first match. The second makes an error, and the third mends it. */
const EDITS = [[/(?<=jenkins:2\.\d+\.)\d/, "9"], [/(?<=^meta)d(?=ata)/m, "x"], [/(?<=^meta)x(?=ata)/m, "d"], [/^.*hunter2.*\n/m, ""], [/$/, "\n# a note"], [/Oslo/, "Rome"]];

/** Each of these leaves the document for another one. */
const LEAVING = {
  paste: (tab, choice, isQuick) => tab.change(0, tab.state.doc.length, PASTES[choice % PASTES.length], isQuick),
  example: (tab, choice) => tab.open(preview.ofExample(preview.EXAMPLES[choice % preview.EXAMPLES.length])),
  import(tab, choice) {
    const { yaml } = importValues(`controller: {numExecutors: ${choice % 2}}`);
    tab.open(preview.newDocument(preview.unedited(yaml, "import"), "manifests"));
  },
  draft(tab, choice) {
    const drafts = tab.drafts.list();
    if (drafts.length > 0) tab.open(preview.newDocument(drafts[choice % drafts.length].content, "plan"));
  },
  async link(tab, choice, includesExtra) {
    const sent = tab.document;
    const fragment = await preview.toFragment(sent, includesExtra);
    const { spec, baseline, state } = JSON.parse(gunzipSync(Buffer.from(fragment.slice(3), "base64url")));
    const shown = [sent.spec, includesExtra ? preview.extraOf(sent)?.text : "", ...EXAMPLE_TEXTS].join("\n").split("\n");
    const held = [spec, baseline?.text ?? "", state?.text ?? ""].join("\n");
    assert.deepEqual(held.split("\n").filter((line) => line.trim() && !shown.includes(line)), [], "the link holds what its sender was not shown");
    assert.ok(!held.includes(SECRET_VALUE));
    tab.open(await preview.fromFragment(fragment));
    const [before, after] = [verdict(sent), verdict(tab.document)];
    const saysWhyNot = /left that out of the link/.test(after.lack);
    if (saysWhyNot) assert.ok(sent.isWithheld || (preview.extraOf(sent) && !includesExtra));
    assert.deepEqual(after.plans, saysWhyNot ? [] : before.plans);
  },
};
const EXAMPLE_TEXTS = preview.EXAMPLES.map(preview.ofExample).flatMap(({ spec, state }) => [spec, state?.text]);

const STAYING = {
  edit(tab, choice, isQuick) {
    const [pattern, insert] = EDITS[choice % EDITS.length];
    const found = pattern.exec(tab.document.spec);
    if (found) tab.change(found.index, found.index + found[0].length, insert, isQuick);
  },
  pin: (tab, _, isReplaced) => tab.send({ type: "pin", text: (isReplaced && tab.document.replaced) || tab.document.spec }),
  state: (tab, choice) => tab.send({ type: "replace-state", text: STATES[choice % STATES.length] }),
  compare: (tab, choice) => tab.send({ type: "compare", against: preview.COMPARISONS[choice % 3] }),
  undo: (tab) => preview.undo(tab),
  redo: (tab) => preview.redo(tab),
  reload(tab) {
    const before = tab.document;
    tab.load();
    assert.equal(tab.document.spec, before.spec);
    assert.deepEqual(verdict(tab.document).plans, verdict(before).plans);
  },
};

const isUsersText = ({ spec }) => preview.hasField(spec) && !EXAMPLE_TEXTS.includes(spec);
const sameAs = (document) => ({ content }) => content.spec === document.spec && content.against === document.against && content.baseline?.text === document.baseline?.text;

async function step(tab, { action, choice, flag }) {
  const before = tab.document;
  const wasStored = tab.drafts.list().some(sameAs(before));
  const storedBefore = tab.drafts.list().filter(sameAs(before)).flatMap(({ content }) => [content.baseline?.text, content.state?.text]);
  await (LEAVING[action] ?? STAYING[action])(tab, choice, flag);
  const after = tab.document;
  assert.equal(after.spec, tab.state.doc.toString());
  assert.ok(!Object.values({ ...tab.local, ...tab.session }).join().includes(SECRET_VALUE));
  const { plans, lack } = verdict(after);
  assert.ok(plans.length > 0 !== (lack !== undefined), `there is a plan or a reason: ${lack}`);
  if (isUsersText(after) && after !== before) assert.ok(tab.drafts.list().some(sameAs(after)), "the open document is a draft");
  if (action === "pin" || action === "state") {
    const stored = tab.drafts.list().flatMap(({ content }) => [content.spec, content.baseline?.text, content.state?.text]);
    const own = [before.baseline, before.state].filter((part) => part && part.origin !== "example" && storedBefore.includes(part.text));
    assert.deepEqual(own.filter(({ text }) => !stored.includes(text)), [], "a baseline or a state that was replaced is in a draft");
  }
  if (!(action in LEAVING) || after === before) return;

  if (isUsersText(before) && wasStored) assert.ok(tab.drafts.list().some(sameAs(before)), "the document that was left is a draft");
  if (action === "paste") {
    const isChosen = after.against === "empty" || after[after.against]?.origin === "user";
    if (!isChosen) assert.deepEqual(plans, [], "pasted text is compared only with what the user chose");
  }
  // A quick paste may have joined the change before it.
  if (action === "paste" && flag) return;
  preview.undo(tab);
  assert.deepEqual(tab.document, before, "undo brings all of the document back");
  preview.redo(tab);
  assert.deepEqual(tab.document, after);
}

test("no text is lost, a reload keeps the verdict, and a link gives its sender's verdict or says why not", async () => {
  const actions = [...Object.keys({ ...LEAVING, ...STAYING }), "edit", "edit", "edit"];
  const event = fc.record({ action: fc.constantFrom(...actions), choice: fc.nat(29), flag: fc.boolean(), inSecondTab: fc.nat(4).map((it) => it === 0) });
  const seen = new Set();
  const property = fc.asyncProperty(fc.array(event, { maxLength: 30, size: "max" }), async (events) => {
    const local = storage();
    const tabs = [new Tab(local), new Tab(local)];
    for (const one of events) {
      const tab = tabs[Number(one.inSecondTab)];
      await step(tab, one);
      const { plans, lack } = verdict(tab.document);
      seen.add(plans[0]?.pod.decision ?? lack.slice(0, 20));
    }
  });
  await fc.assert(property, { numRuns: Number(process.env.JENKUBE_TEST_PREVIEW_CASES ?? 200) });
  for (const outcome of ["keep", "recreate", "create", "The sender compared "]) assert.ok(seen.has(outcome), `no case reached "${outcome}"`);
});
