//! Any advertisement leaves a record that reaches the same decision after it has been stored.

#![no_main]

use mcp_typestate::caps::{Sampling, Tools};
use mcp_typestate::negotiation::{Advertisement, NegotiationError, Record, negotiate};
use mcp_typestate::policy::OnNew;
use mcp_typestate::revision::DefaultRevisions;
use mcp_typestate::{Lock, Policy};
use mcp_typestate_fuzz::{CAPABILITIES, Choices, TOOL};
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(&mut Choices::new(bytes)));

fn check(choices: &mut Choices<'_>) {
    let (revision, capabilities) = (choices.revision(), choices.object(CAPABILITIES, 4));
    let greeting =
        json!({"protocolVersion": revision, "supportedVersions": [revision], "capabilities": capabilities});
    let policy = match choices.below(4) {
        0 => Policy::allow_all(),
        1 => Policy::allow_tools([choices.word(TOOL)]),
        2 => Policy::allow_all().capabilities([choices.word(CAPABILITIES)]).on_new(OnNew::Refuse),
        _ => Policy::allow_all().require_capabilities([choices.word(CAPABILITIES)]),
    };
    let client = Advertisement::from_initialize_params(&greeting);
    let proof = negotiate::<Sampling, DefaultRevisions, _>(&client, &policy);
    check_record(proof.as_ref().map(|proof| proof.record()));

    let server = match revision.has_handshake() {
        true => Advertisement::from_initialize_result(&greeting),
        false => Advertisement::from_discover_result(&greeting),
    };
    let tool = |_| {
        let mut tool = choices.object(TOOL, 3);
        tool["name"] = choices.word(TOOL).into();
        serde_json::from_str(&tool.to_string()).ok()
    };
    let server = server.with_tools((0..3).filter_map(tool));
    let proof = negotiate::<Tools, DefaultRevisions, _>(&server, &policy);
    check_record(proof.as_ref().map(|proof| proof.record()));
    if let Ok(proof) = proof {
        assert!(!matches!(capabilities["tools"], Value::Null | Value::Bool(false)));
        let lock = Lock::new(proof.record(), |_| true).expect("a revision was agreed");
        // The transports refuse a definition with serde_json's private key, and so does `parse`.
        if !lock.to_json().contains("$serde_json::private") {
            assert_eq!(Lock::parse(&lock.to_json()).unwrap(), lock);
        }
    }
}

fn check_record(outcome: Result<&Record, &NegotiationError>) {
    let record = outcome.unwrap_or_else(|error| error.record());
    assert_eq!(record.accepted(), outcome.is_ok());
    if let Err(error) = outcome {
        assert!(!error.to_string().contains(|c: char| c.is_control() && c != '\n'), "{error:?}");
    }
    let stored: Record = serde_json::from_str(&serde_json::to_string(record).unwrap()).unwrap();
    assert_eq!(stored.decision, record.decision);
    assert_eq!(stored.replay(), record.decision);
}
