//! `explain`: why a feature is off, from a file alone.

use std::fmt::Display;

use mcp_typestate::negotiation::Record;

use crate::capture::{Capture, Findings, Found, Scanner};
use crate::failure::{Failure, Outcome};
use crate::page::{BOLD, Page, RED, YELLOW};
use crate::{args, input, report, text};

pub fn run(arguments: &args::Explain, page: &mut Page) -> Outcome {
    let file = arguments.file.display();
    let unusable = |cause: &dyn Display| Failure::usage(format!("{file} cannot be explained: {cause}"));
    let text = input::read(&arguments.file).map_err(|error| unusable(&error))?;

    let (mut records, mut capture, mut unreadable) = (Vec::new(), Capture::default(), Findings::default());
    for (line, found) in Scanner::new(&text) {
        match found {
            Found::Record(Ok(record)) => records.push((line, record)),
            Found::Record(Err(error)) => {
                return Err(unusable(&format_args!("the record at line {line} is malformed: {error}")));
            }
            Found::Message(message) => capture.hear(line, message),
            Found::Broken(cause) => unreadable.note(cause),
        }
    }

    let faults = if !records.is_empty() {
        let has_many = records.len() > 1;
        let explain = |(line, record): (usize, Box<Record>)| {
            if has_many {
                page.gap();
                page.styled(BOLD, format_args!("The record at line {line}"));
            }
            explain_record(page, *record)
        };
        records.into_iter().map(explain).sum()
    } else if capture.is_answered() || (capture.is_begun() && unreadable.notes.is_empty()) {
        let (sides, findings) = capture.conclude();
        sides.iter().for_each(|record| report::show(page, record));
        show(page, &findings)
    } else {
        // What could not be read may be the very answer that seems to be missing.
        let nothing = "it holds no record and no handshake; pass the output of `inspect --json`, a log with a \
                       record in it, or JSON-RPC messages that begin with `initialize` or `server/discover`";
        return Err(unusable(&unreadable.notes.first().map_or(nothing, String::as_str)));
    };
    show(page, &unreadable);
    match faults {
        0 => Ok(()),
        _ => Err(Failure::refused(format!("{file} shows {}", text::count(faults, "problem")))),
    }
}

/// Returns the number of problems.
fn explain_record(page: &mut Page, mut record: Record) -> usize {
    let mut findings = Findings::default();
    let replayed = record.replay();
    if replayed != record.decision {
        findings.fault(
            "the stored decision does not follow from the record's inputs, so the record was edited or \
             another release made it; the tables show the replayed decision",
        );
        record.decision = replayed;
    }
    findings.take_from(&record);
    report::show(page, &record);
    if record.decision.revision.is_some() {
        let provided = text::names(record.decision.provided.iter().map(String::as_str));
        page.gap();
        page.line(format_args!("The {}'s own effective capabilities: {provided}", record.role));
    }
    show(page, &findings)
}

/// Returns the number of problems.
fn show(page: &mut Page, findings: &Findings) -> usize {
    if !findings.faults.is_empty() || !findings.notes.is_empty() {
        page.gap();
    }
    findings.faults.iter().for_each(|fault| page.styled(RED, format_args!("problem: {fault}")));
    findings.notes.iter().for_each(|note| page.styled(YELLOW, format_args!("note: {note}")));
    findings.faults.len()
}
