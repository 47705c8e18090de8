//! Builds the wasm module, its JavaScript glue and the schemas into `js/generated/`.

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;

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
    Bindgen::new()
        .input_path(module)
        .out_name("jenkube")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .reset_state_function(true)
        // wasm-opt sorts by the names before it removes them.
        .remove_name_section(false)
        .generate(&generated)?;
    shrink(shell, &generated.join("jenkube_bg.wasm").to_string_lossy())
}

pub(crate) fn generate_schemas(shell: &Shell) -> Result<()> {
    // With the whole workspace's features, what the tests have compiled serves here too.
    let example = ["--locked", "--workspace", "--exclude", "xtask", "--example", "generate"];
    shell.run("cargo", &[&["build", crate::test::OPTIMISED][..], &example].concat())?;
    let generate = target_directory()?.join("debug/examples/generate");
    shell.run(&generate.to_string_lossy(), &["js/generated"])
}

/// Inlining makes the module smaller, but its gzip larger. So does parting similar functions.
/// A second round of optimisation finds a little more.
fn shrink(shell: &Shell, module: &str) -> Result<()> {
    let passes = [
        "--one-caller-inline-max-function-size=0",
        "-Oz",
        "-Oz",
        "--reorder-functions-by-name",
        "--strip-debug",
        "--strip-producers",
    ];
    shell.run("wasm-opt", &[&[module, "--output", module][..], &passes].concat())
}
