//! Builds the wasm module, its JavaScript glue and the schemas into `js/generated/`.

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;

use crate::shell::{Shell, root, target_directory};
use crate::tools::{self, WASM_TARGET};

/// A folder of its own, because the wasm toolchain may be another version of Rust.
const TARGET_DIRECTORY: &str = "target/wasm-build";

pub(crate) fn build(shell: &Shell) -> Result<()> {
    let package = ["--locked", "--package", "jenkube-wasm"];
    let build = ["--profile", "wasm", "--target", WASM_TARGET, "--target-dir", TARGET_DIRECTORY];
    tools::with_wasm_target(shell.clone())?
        .run("cargo", &[&["build"][..], &package, &build].concat())?;

    let module = root().join(TARGET_DIRECTORY).join(WASM_TARGET).join("wasm/jenkube_wasm.wasm");
    let generated = root().join("js/generated");
    let optimizer = tools::with_wasm_opt(shell.clone())?;
    Bindgen::new()
        .input_path(module)
        .out_name("jenkube")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .reset_state_function(true)
        // wasm-opt sorts by the names before it removes them.
        .remove_name_section(optimizer.is_none())
        .generate(&generated)?;
    match optimizer {
        Some(shell) => shrink(&shell, &generated.join("jenkube_bg.wasm").to_string_lossy())?,
        None => eprintln!("note: without Binaryen's wasm-opt, the module is larger than its limit"),
    }

    // With the whole workspace's features, what the tests have compiled serves here too.
    let example = ["--locked", "--workspace", "--exclude", "xtask", "--example", "generate"];
    shell.run("cargo", &[&["build"][..], &example].concat())?;
    let generate = target_directory()?.join("debug/examples/generate");
    shell.run(&generate.to_string_lossy(), &["js/generated"])
}

/// Inlining makes the module smaller, but its gzip larger. So does parting similar functions.
fn shrink(shell: &Shell, module: &str) -> Result<()> {
    let passes = [
        "--one-caller-inline-max-function-size=0",
        "-Oz",
        "--reorder-functions-by-name",
        "--strip-debug",
        "--strip-producers",
    ];
    shell.run("wasm-opt", &[&[module, "--output", module][..], &passes].concat())
}
