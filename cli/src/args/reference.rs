//! Generates the manual's list of commands from their help.

use clap::{Arg, Command, CommandFactory};
use jenkube_testbed::pages::{assert_generated, table_cell};

use super::Cli;

#[test]
fn the_reference_has_every_command_and_flag() {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut page = "\n## Flags of every command\n".to_owned();
    page += &table(root.get_arguments().filter(|it| it.is_global_set()));
    root.get_subcommands().for_each(|command| describe(command, &mut page));
    assert_generated("docs/reference/cli.md", &page);
}

fn describe(command: &Command, page: &mut String) {
    if command.has_subcommands() {
        return command.get_subcommands().for_each(|inner| describe(inner, page));
    }
    let about = command.get_about().expect("each command has a comment");
    *page += &format!("\n## {}\n\n{about}.\n", command.get_bin_name().unwrap());
    let own = command.get_arguments().filter(|it| !it.is_global_set() && it.get_id() != "help");
    *page += &table(own);
}

fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let rows: String = arguments.map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Means |\n|---|---|\n{rows}") }
}

fn row(argument: &Arg) -> String {
    let short = argument.get_short().map(|it| format!("`-{it}`, ")).unwrap_or_default();
    let mut help = argument.get_help().expect("each argument has a comment").to_string();
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let words: Vec<_> = values.iter().map(|it| format!("`{}`", it.get_name())).collect();
        if !words.is_empty() {
            help += &format!(" [one of: {}]", words.join(", "));
        }
        for default in argument.get_default_values() {
            help += &format!(" [default: `{}`]", default.display());
        }
    }
    format!("| {} | {} |\n", table_cell(&format!("{short}`{argument}`")), table_cell(&help))
}

#[test]
fn each_command_that_a_problem_advises_can_be_pasted() {
    let page =
        std::fs::read_to_string(jenkube_testbed::project_path("docs/guides/troubleshooting.md"))
            .unwrap();
    let address = jenkube::reconcile::Address::by_name("prod", "ci");
    let advice = page
        .lines()
        .filter(|line| line.starts_with("| `"))
        .filter_map(|it| it.rsplit(" | ").next());
    let advice = address.complete(&advice.collect::<String>());
    let commands = Vec::from_iter(advice.split('`').filter(|it| it.starts_with("jenkube ")));
    assert!(commands.len() > 8, "{commands:?}");
    for command in commands {
        assert!(<Cli as clap::Parser>::try_parse_from(command.split(' ')).is_ok(), "{command}");
    }
}
