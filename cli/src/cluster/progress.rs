//! What `apply` and `delete` are doing. On a terminal, a wait is one line that counts its time.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use jenkube::Action;
use jenkube::reconcile::Address;
use jenkube_adapter::Progress;

use super::Subject;

pub(super) struct Reporter {
    /// `NAMESPACE/NAME`, with which each line begins.
    jenkins: String,
    address: Address,
    started: Instant,
    /// Without a terminal, a line that says the same as this one is left out.
    last_update: RefCell<String>,
    line: RefCell<Option<ProgressBar>>,
}

impl Reporter {
    pub(super) fn new(subject: &Subject<'_>) -> Self {
        Self {
            jenkins: subject.id(),
            address: subject.address.clone(),
            last_update: RefCell::default(),
            started: Instant::now(),
            line: RefCell::new(None),
        }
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
                let amount =
                    if bytes >> 20 == 0 { "under 1".into() } else { (bytes >> 20).to_string() };
                self.update(format!("  copying files: {amount} MiB sent"));
            }
            Progress::Problem(problem) => self.print(&format!("! {problem}")),
            Progress::Output(line) => self.print(&format!("  {line}")),
            _ => {}
        }
    }

    /// Leaves the last wait on the screen, with the time that it took.
    fn finish(&self) {
        self.last_update.take();
        if let Some(line) = self.line.take() {
            line.finish_and_clear();
            self.print(&format!("{} ({} s)", line.message(), line.elapsed().as_secs()));
        }
    }

    fn update(&self, text: String) {
        if !io::stderr().is_terminal() {
            if self.last_update.replace(text.clone()) != text {
                self.print(&text);
            }
            return;
        }
        let mut line = self.line.borrow_mut();
        let line = line.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("    {spinner}  {prefix}  {msg} ({elapsed_precise})");
            ProgressBar::new_spinner()
                .with_style(style.expect("the template is valid"))
                .with_prefix(self.jenkins.clone())
        });
        line.set_message(text);
        line.enable_steady_tick(Duration::from_millis(250));
    }

    /// After the minutes and seconds since the start.
    fn print(&self, text: &str) {
        let seconds = self.started.elapsed().as_secs();
        let text =
            self.address.complete(text).replace('\n', &format!("\n{:7}{}    ", "", self.jenkins));
        let write = || {
            drop(writeln!(
                io::stderr(),
                "{:2}:{:02}  {}  {text}",
                seconds / 60,
                seconds % 60,
                self.jenkins
            ))
        };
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
