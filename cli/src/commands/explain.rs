//! `explain`: why a feature is off, from a file alone.

use std::fmt::Display;

use mcp_typestate::Limits;
use mcp_typestate::negotiation::Record;

use crate::capture::{self, Capture, Findings, Found, Size};
use crate::failure::{Failure, Outcome};
use crate::page::{BOLD, Page, RED, YELLOW};
use crate::{args, input, report, text};

pub fn run(arguments: &args::Explain, page: &mut Page) -> Outcome {
    let file = arguments.file.display();
    let unusable = |cause: &dyn Display| Failure::usage(format!("{file} cannot be explained: {cause}"));
    let text = input::read(&arguments.file).map_err(|error| unusable(&error))?;

    let (mut records, mut capture, mut unreadable) = (Vec::new(), Capture::default(), Findings::default());
    capture::scan(&text, |line, found| match found {
        // Parsed later, one at a time, because a parsed record is much larger than its text.
        Found::Record(json) => records.push((line, Box::<str>::from(json))),
        Found::Message(json) => capture.add(line, json),
        Found::Unreadable(cause) => unreadable.note(cause),
    });
    drop(text);

    let faults = if !records.is_empty() {
        let (mut explained, mut faults, has_many) = (Page::default(), 0, records.len() > 1);
        for (line, json) in records {
            let record = parse_record(&json)
                .map_err(|cause| unusable(&format_args!("the record at line {line} {cause}")))?;
            if has_many {
                explained.gap();
                explained.styled(BOLD, format_args!("The record at line {line}"));
            }
            faults += explain_record(&mut explained, record);
        }
        // Only now, so that a malformed record leaves no partial output.
        *page = explained;
        faults
    } else if capture.is_answered() || (capture.is_begun() && unreadable.notes.is_empty()) {
        let (sides, findings) = capture.conclude();
        sides.iter().for_each(|record| report::show(page, record));
        show(page, &findings)
    } else {
        // Unreadable JSON may be the missing answer, so it is reported in preference to the general message.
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

fn parse_record(json: &str) -> Result<Record, String> {
    let max_size = Limits::default().values;
    if Size::of(json) > max_size {
        return Err(format!("has more than {max_size} keys and values; pass a smaller one"));
    }
    // Through a `Value`, so that an error has no position inside the record that could pass for the file's.
    let value: serde_json::Result<serde_json::Value> = serde_json::from_str(json);
    value.and_then(serde_json::from_value).map_err(|error| format!("is malformed: {error}"))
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
