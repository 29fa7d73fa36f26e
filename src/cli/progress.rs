//! The progress bar, which shows only when standard error is a terminal.

use std::fmt::Write;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState, ProgressStyle};

use super::host;

/// A count of frames with their rate. It is erased when dropped.
pub fn frames(label: &'static str, expected: Option<u64>) -> ProgressBar {
    let (bar, template) = match expected {
        Some(count) => (ProgressBar::new(count), "{prefix} {wide_bar} {pos}/{len} frames, {fps} fps, {eta} left"),
        None => (ProgressBar::no_length(), "{prefix} {pos} frames, {fps} fps"),
    };
    let fps = |state: &ProgressState, text: &mut dyn Write| _ = write!(text, "{:.0}", state.per_sec());
    let style = ProgressStyle::with_template(template).expect("the template is valid").with_key("fps", fps);
    shown(bar).with_style(style).with_prefix(label).with_finish(ProgressFinish::AndClear)
}

/// Counts a frame at each call, on a bar that appears with the first.
pub fn counter(label: &'static str) -> impl FnMut(Option<u64>) {
    let mut bar = None;
    move |expected| {
        host::unwind_if_interrupted();
        bar.get_or_insert_with(|| frames(label, expected)).inc(1)
    }
}

/// A count of steps of unequal length, with a message that names the one under way.
pub fn steps(count: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("the template is valid");
    shown(ProgressBar::new(count as u64)).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// A host shows it in its own way.
fn shown(bar: ProgressBar) -> ProgressBar {
    if let Some(host) = host::current() {
        bar.set_draw_target(ProgressDrawTarget::hidden());
        host.watch(bar.downgrade());
    }
    bar
}
