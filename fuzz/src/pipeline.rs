//! Read, validate, render and plan. The input is a spec, optionally followed by `%%%` and a cluster
//! state.

#![no_main]

use jenkube::{Decision, Options, Snapshot, Source};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let split = input.windows(3).position(|window| window == b"%%%");
    let (spec, state) = split.map_or((input, &[][..]), |at| (&input[..at], &input[at + 3..]));
    let spec = [Source::from_bytes("spec", spec.to_vec())];
    let mut options = Options::default();
    options.lenient = true;

    let rendered = jenkube::render(&spec, &options);
    if rendered.manifests.is_empty() {
        jenkube::convert(&spec, &options).to_yaml();
        return;
    }
    let written = Source::new("rendered", rendered.to_yaml());
    let reread = jenkube::sort(std::slice::from_ref(&written), &options);
    assert!(
        reread.manifests == rendered.manifests,
        "what was written reads back as something else"
    );

    if let [plan] =
        &jenkube::plan(&spec, &Snapshot::from_spec(&spec[0], &options), &options).plans[..]
    {
        assert!(
            plan.pod.decision == Decision::Keep
                && plan.pod.differences.is_empty()
                && plan.steps.is_empty(),
            "{plan:#?}"
        );
    }

    let state = Source::from_bytes("state", state.to_vec());
    let live = Snapshot::from_live(&state).with_time(1_700_000_000);
    for snapshot in [
        live.clone().with_plugins(&Source::new("plugins", "[]")),
        live,
        Snapshot::from_spec(&state, &options),
    ] {
        let planned = jenkube::plan(&spec, &snapshot, &options);
        planned.to_text(true);
        planned.to_markdown();
    }
});
