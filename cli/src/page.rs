//! Standard output. All text is escaped on its way in, so no command can forget to.

use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::failure::{Failure, Outcome};
use crate::text;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

/// One long name is not allowed to push every other row off the screen.
const MAX_COLUMN_WIDTH: usize = 48;

/// A command's output. It is collected here, and printed once the server has ended.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, line: impl Display) {
        self.styled(PLAIN, line);
    }

    pub fn styled(&mut self, style: Style, line: impl Display) {
        let _ = writeln!(self.0, "{style}{}{style:#}", text::escaped(&line.to_string()));
    }

    /// One line, whose pieces each have a style and are separated by spaces.
    pub fn words(&mut self, pieces: impl IntoIterator<Item = (Style, String)>) {
        let pieces =
            pieces.into_iter().map(|(style, piece)| format!("{style}{}{style:#}", text::escaped(&piece)));
        let _ = writeln!(self.0, "{}", pieces.collect::<Vec<_>>().join(" "));
    }

    /// A line that GitHub Actions is meant to obey. The caller has escaped what it quotes.
    pub fn workflow_command(&mut self, line: &str) {
        let _ = writeln!(self.0, "{line}");
    }

    /// Ends a paragraph, if one has begun.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// Text that may have many lines.
    pub fn prose(&mut self, prose: &str) {
        for line in prose.lines() {
            let _ = writeln!(self.0, "{}", text::readable(line));
        }
    }

    pub fn json(&mut self, value: &impl Serialize) -> Outcome {
        let _ = writeln!(self.0, "{}", text::json(value).map_err(Failure::peer)?);
        Ok(())
    }

    pub fn table<const N: usize>(&mut self, heading: [&str; N], rows: Vec<(Style, [String; N])>) {
        let rows: Vec<_> = std::iter::once((BOLD, heading.map(str::to_owned)))
            .chain(rows.into_iter().map(|(style, cells)| (style, cells.map(|cell| text::escaped(&cell)))))
            .collect();
        let widths: [usize; N] = std::array::from_fn(|column| {
            let widths = rows.iter().map(|(_, cells)| cells[column].chars().count());
            widths.filter(|width| *width <= MAX_COLUMN_WIDTH).max().unwrap_or(0)
        });
        self.gap();
        for (style, cells) in rows {
            let padded: Vec<_> =
                cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            self.styled(style, padded.join("  ").trim_end());
        }
    }

    /// Colour reaches only a terminal. A closed pipe, as after `head`, is not an error.
    pub fn print(&self) -> io::Result<()> {
        let mut stdout = anstream::stdout().lock();
        match stdout.write_all(self.0.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other,
        }
    }
}
