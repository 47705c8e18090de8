//! What `apply` and `delete` are doing. On a terminal, a wait is one line that counts its time.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use jenkube::Action;
use jenkube_adapter::Progress;

pub(super) struct Reporter {
    started: Instant,
    line: RefCell<Option<ProgressBar>>,
}

impl Reporter {
    pub(super) fn new() -> Self {
        Self { started: Instant::now(), line: RefCell::new(None) }
    }

    pub(super) fn show(&self, progress: Progress<'_>) {
        match progress {
            Progress::Step(step) if matches!(step.action, Action::Wait) => {
                self.finish();
                self.update(step.to_text().unwrap_or_default());
            }
            Progress::Step(step) => {
                if !step.housekeeping {
                    self.finish();
                }
                self.print(&step.to_text().unwrap_or_default());
            }
            Progress::Copied(bytes) => {
                self.update(format!("  copying files: {} MiB sent", bytes >> 20));
            }
            Progress::Problem(problem) => self.print(&format!("! {problem}")),
            Progress::Output(line) => self.print(&format!("  {line}")),
            _ => {}
        }
    }

    /// Leaves the last wait on the screen, with the time that it took.
    fn finish(&self) {
        if let Some(line) = self.line.take() {
            line.finish_and_clear();
            self.print(&format!("{} ({} s)", line.message(), line.elapsed().as_secs()));
        }
    }

    fn update(&self, text: String) {
        if !io::stderr().is_terminal() {
            return self.print(&text);
        }
        let mut line = self.line.borrow_mut();
        let line = line.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("    {spinner}  {msg} ({elapsed_precise})");
            ProgressBar::new_spinner().with_style(style.expect("the template is valid"))
        });
        line.set_message(text);
        line.enable_steady_tick(Duration::from_millis(250));
    }

    /// After the minutes and seconds since the start.
    fn print(&self, text: &str) {
        let seconds = self.started.elapsed().as_secs();
        let text = text.replace('\n', &format!("\n{:9}", ""));
        let write =
            || drop(writeln!(io::stderr(), "{:2}:{:02}  {text}", seconds / 60, seconds % 60));
        match &*self.line.borrow() {
            Some(line) => line.suspend(write),
            None => write(),
        }
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.finish();
    }
}
