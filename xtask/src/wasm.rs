//! Builds the wasm module, its JavaScript glue and the schemas into `js/generated/`.

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;

use crate::shell::{Shell, root};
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
    Bindgen::new()
        .input_path(module)
        .out_name("jenkube")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .reset_state_function(true)
        .remove_name_section(true)
        .generate(&generated)?;

    shell.run(
        "cargo",
        &[&["run"][..], &package, &["--example", "generate", "js/generated"]].concat(),
    )
}
