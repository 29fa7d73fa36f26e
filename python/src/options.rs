//! The commands' options, from which Python makes its keyword arguments.

use std::ffi::OsString;

use clap::{Arg, ArgAction, CommandFactory, Parser};
use ninelight::cli::Command;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// One option of a command.
#[pyclass(frozen, get_all, module = "_ninelight.native")]
pub struct CommandOption {
    /// Without the dashes in front.
    name: String,
    /// How the help shows its value, such as `WxH`. A flag has none.
    value_name: Option<String>,
    /// Whether it is given once for each of several values.
    repeats: bool,
    default: Option<String>,
    help: String,
}

impl CommandOption {
    fn of(argument: &Arg) -> Option<Self> {
        let takes_value = argument.get_action().takes_values();
        let value_name = argument.get_value_names().map_or("VALUE", |names| &names[0]);
        let choices = Vec::from_iter(argument.get_possible_values().iter().map(|value| value.get_name().to_owned()));
        let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
        if takes_value && !choices.is_empty() {
            help += &format!(" [{}]", choices.join(", "));
        }
        Some(Self {
            name: argument.get_long()?.into(),
            value_name: takes_value.then(|| value_name.into()),
            repeats: matches!(argument.get_action(), ArgAction::Append),
            default: argument.get_default_values().first().map(|value| value.to_string_lossy().into()),
            help,
        })
    }
}

/// The options of each command.
#[pyfunction]
pub fn options() -> Vec<(String, Vec<CommandOption>)> {
    let of = |command: &clap::Command| command.get_arguments().filter_map(CommandOption::of).collect();
    Command::command().get_subcommands().map(|command| (command.get_name().into(), of(command))).collect()
}

pub fn parse(arguments: Vec<OsString>) -> PyResult<Command> {
    Command::try_parse_from(["ninelight".into()].into_iter().chain(arguments)).map_err(|error| {
        // The paragraphs after the first are about the shell.
        let text = error.to_string();
        let words = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error:").split_whitespace();
        PyValueError::new_err(words.collect::<Vec<_>>().join(" "))
    })
}
