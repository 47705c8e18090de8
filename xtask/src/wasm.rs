//! Builds the wasm module, its JavaScript glue and the schemas into `js/generated/`.

use anyhow::Result;
use wasm_bindgen_cli_support::{Bindgen, Output};

use crate::shell::{Shell, root, target_directory};

const WASM_TARGET: &str = "wasm32-unknown-unknown";
/// A folder of its own, so that Cargo does not make this build and the tests wait for each other.
const TARGET_DIRECTORY: &str = "target/wasm-build";
const COMPILE: [&str; 9] = [
    "build",
    "--locked",
    "--quiet",
    "--package=jenkube-wasm",
    "--profile=wasm",
    "--target",
    WASM_TARGET,
    "--target-dir",
    TARGET_DIRECTORY,
];

pub(crate) fn build(shell: &Shell) -> Result<()> {
    shell.run("cargo", &COMPILE)?;

    let module = root().join(TARGET_DIRECTORY).join(WASM_TARGET).join("wasm/jenkube_wasm.wasm");
    let generated = root().join("js/generated");
    let mut output = Bindgen::new()
        .input_path(module)
        .out_name("jenkube")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .reset_state_function(true)
        // wasm-opt sorts by the names before it removes them.
        .remove_name_section(false)
        .generate_output()?;
    trap_at_once(&mut output);
    name_by_size(&mut output);
    output.emit(&generated)?;
    shrink(shell, &generated.join("jenkube_bg.wasm").to_string_lossy())
}

pub(crate) fn generate_schemas(shell: &Shell) -> Result<()> {
    // With the whole workspace's features, what the tests have compiled serves here too.
    let example = ["--locked", "--workspace", "--exclude", "xtask", "--example", "generate"];
    shell.run("cargo", &[&["build", crate::test::OPTIMISED][..], &example].concat())?;
    let generate = target_directory()?.join("debug/examples/generate");
    shell.run(&generate.to_string_lossy(), &["js/generated"])
}

/// A panic in the module prints nothing, and ends in a trap. So this makes each function that starts
/// a panic trap at once, and wasm-opt can remove the message and the position from every caller.
fn trap_at_once(output: &mut Output) {
    const STARTS_A_PANIC: [&str; 7] = [
        "::panicking::panic",
        "::cell::panic_",
        "::unwrap_failed",
        "::expect_failed",
        "::assert_failed",
        "::slice_index_fail",
        "::slice_error_fail",
    ];
    for function in output.wasm_mut().funcs.iter_mut() {
        let name = function.name.as_deref().unwrap_or_default();
        if name.starts_with("core") && STARTS_A_PANIC.iter().any(|part| name.contains(part)) {
            let mut body = function.kind.unwrap_local_mut().builder_mut().func_body();
            body.instrs_mut().clear();
            body.unreachable();
        }
    }
}

/// wasm-opt sorts the functions by name. The copies of a generic function differ only in a hash
/// there, and gzip finds more in common among those of a like size.
fn name_by_size(output: &mut Output) {
    let functions = &mut output.wasm_mut().funcs;
    let sizes = Vec::from_iter(functions.iter_local().map(|(id, body)| (id, body.size())));
    for (id, size) in sizes {
        let name = &mut functions.get_mut(id).name;
        if let Some((path, hash)) = name.as_deref().and_then(|it| it.rsplit_once("::h")) {
            *name = Some(format!("{path}::{size:06}::{hash}"));
        }
    }
}

/// Inlining makes the module smaller, but its gzip larger. So does parting similar functions.
/// Flattening rebuilds the control flow, in which two more rounds of optimisation find 4 KB.
fn shrink(shell: &Shell, module: &str) -> Result<()> {
    let passes = [
        "--one-caller-inline-max-function-size=0",
        "-Oz",
        "--flatten",
        "--rereloop",
        "-Oz",
        "-Oz",
        "--reorder-functions-by-name",
        "--strip-debug",
        "--strip-producers",
    ];
    shell.run("wasm-opt", &[&[module, "--output", module][..], &passes].concat())
}
