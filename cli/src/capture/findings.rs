//! The problems and notes that `explain` prints after its tables.

use mcp_typestate::negotiation::Record;

/// The limit for faults, and for notes. A long capture repeats itself.
const MAX_FINDINGS: usize = 50;

#[derive(Default)]
pub struct Findings {
    /// What refuses or breaks a session.
    pub faults: Vec<String>,
    /// What only deserves a look.
    pub notes: Vec<String>,
}

impl Findings {
    pub fn fault(&mut self, fault: impl Into<String>) {
        add(&mut self.faults, fault.into());
    }

    pub fn note(&mut self, note: impl Into<String>) {
        add(&mut self.notes, note.into());
    }

    /// Adds the reasons for which the peer of `record` was refused, and the record's warnings.
    pub fn take_from(&mut self, record: &Record) {
        if let Some(failure) = &record.failure {
            self.fault(format!("the negotiation broke off: {failure}"));
        }
        for refusal in record.decision.missing.iter().chain(&record.decision.unexpected) {
            self.fault(format!("the connection is refused, because {refusal}"));
        }
        record.warnings.iter().for_each(|warning| self.note(warning));
    }
}

fn add(list: &mut Vec<String>, entry: String) {
    match list.len() {
        ..MAX_FINDINGS if !list.contains(&entry) => list.push(entry),
        MAX_FINDINGS => list.push("there are more, which are left out".to_owned()),
        _ => {}
    }
}
