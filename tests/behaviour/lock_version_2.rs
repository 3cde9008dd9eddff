//! What version 2 of the lock file adds, and the locks of a server's consumers.

use mcp_typestate::negotiation::{Advertisement, ItemKind, Record, negotiate};
use mcp_typestate::policy::{Accept, Verdict};
use mcp_typestate::{Consumer, Lock, Policy, ProjectLock, Proof};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::greeting;

/// All that a server lists.
#[derive(Clone, Default)]
pub struct Offer {
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    pub templates: Vec<Value>,
    pub instructions: Option<&'static str>,
}

impl Offer {
    pub fn record(&self) -> Record {
        let server = self.advertisement().with_prompt_definitions(parsed(&self.prompts));
        record_of(&server.with_resource_templates(parsed(&self.templates)))
    }

    pub fn lock(&self) -> Lock {
        Lock::new(&self.record(), |_| true).unwrap()
    }

    fn lock_of_version_1(&self) -> Lock {
        Lock::new(&record_of(&self.advertisement()), |_| true).unwrap()
    }

    fn advertisement(&self) -> Advertisement {
        let mut answer = greeting("2025-11-25", json!({"tools": {}, "prompts": {}, "resources": {}}));
        answer["instructions"] = json!(self.instructions);
        Advertisement::from_initialize_result(&answer).with_tools(parsed(&self.tools))
    }
}

fn parsed<T: DeserializeOwned>(items: &[Value]) -> Vec<T> {
    serde_json::from_value(json!(items)).unwrap()
}

fn record_of(server: &Advertisement) -> Record {
    negotiate(server, &Policy::allow_all()).map(|proof: Proof<()>| proof.record().clone()).unwrap()
}

pub fn json_of(lock: &Lock) -> Value {
    serde_json::from_str(&lock.to_json()).unwrap()
}

fn notes() -> Offer {
    let schema =
        json!({"type": "object", "properties": {"a.b": {"type": "string", "description": "In UTC."}}});
    Offer {
        tools: vec![json!({"name": "time.now", "description": "Tells the time.", "inputSchema": schema})],
        prompts: vec![json!({"name": "draft", "arguments": [{"name": "topic", "description": "A word."}]})],
        templates: vec![json!({"name": "note", "uriTemplate": "note://{id}"})],
        instructions: Some("Be brief."),
    }
}

/// Each change as its name, its verdict, and whether it is accepted.
fn drift(lock: &Lock, offer: &Offer) -> Vec<String> {
    let found = lock.drift(&offer.record()).into_iter();
    found.map(|drift| format!("{} {} {}", drift.name, drift.verdict, drift.usable)).collect()
}

#[test]
fn what_comes_after_a_new_lock_is_declined_until_it_is_approved() {
    let (mut lock, later) = (Offer::default().lock(), notes());
    let new = ["time.now", "draft", "note://{id}", "instructions"];
    assert_eq!(
        drift(&lock, &later),
        ["time.now new false", "draft new false", "note://{id} new false", "instructions new false"]
    );

    lock.update(&later.record(), |_| false);
    assert!(drift(&lock, &later).is_empty());
    assert_eq!(Lock::parse(&lock.to_json()).unwrap(), lock);
    let kinds = [ItemKind::Tool, ItemKind::Prompt, ItemKind::Template, ItemKind::Instructions];
    for (kind, name) in kinds.into_iter().zip(new) {
        assert!(lock.declined(kind).eq([name]) && lock.approved(kind).next().is_none());
        lock.approve(kind, name, &later.record()).unwrap();
        assert!(lock.approved(kind).eq([name]) && lock.declined(kind).next().is_none());
    }
    assert_eq!(lock, later.lock());
    let error = lock.approve(ItemKind::Prompt, "other", &later.record()).unwrap_err();
    assert!(error.to_string().contains("offers no prompt `other`"), "{error}");
}

#[test]
fn version_1_ignores_the_additions_until_it_is_upgraded() {
    let mut lock = notes().lock_of_version_1();
    assert_eq!((lock.version(), drift(&lock, &notes())), (1, vec![]));
    assert!(lock.set_accept(Accept::Wording).unwrap_err().to_string().contains("it has version 1"));
    assert!(lock.decline(ItemKind::Prompt, "draft").is_err());
    lock.update(&notes().record(), |_| false);
    assert_eq!(lock, notes().lock());
}

#[test]
fn drift_says_what_the_lock_accepts() {
    let (mut lock, mut later) = (notes().lock(), notes());
    later.tools[0]["inputSchema"]["properties"]["more"] = json!({"type": "string"});
    later.prompts[0]["arguments"][0]["name"] = json!("subject");
    later.instructions = Some("Be very brief.");
    for (accept, compatible, wording) in
        [(Accept::Exact, false, false), (Accept::Wording, false, true), (Accept::Compatible, true, true)]
    {
        lock.set_accept(accept).unwrap();
        let expected = [
            format!("time.now compatible {compatible}"),
            "draft breaking false".into(),
            format!("instructions wording {wording}"),
        ];
        assert_eq!(drift(&lock, &later), expected);
        assert_eq!(lock.diff(&later.lock()), lock.drift(&later.record()));
    }
}

#[test]
fn an_exemption_covers_one_text_and_ends_with_its_item() {
    const PATH: &str = "tools.time.now.inputSchema.properties.a.b.description";
    let (mut lock, mut later) = (notes().lock(), notes());
    for wrong in
        ["tools.time.now", "tools.time.description", "tools.time.now.descriptoin", "tools.time.now.a.title"]
    {
        assert!(lock.set_exemptions([wrong]).is_err(), "{wrong}");
    }
    lock.set_exemptions([PATH, "prompts.draft.arguments.topic.description"]).unwrap();
    later.tools[0]["inputSchema"]["properties"]["a.b"]["description"] = json!("In Tokyo.");
    later.prompts[0]["arguments"][0]["description"] = json!("A phrase.");
    assert_eq!(drift(&lock, &later), ["time.now wording true", "draft wording true"]);

    let before = lock.clone();
    lock.reset(&later.record(), |_| true);
    assert_eq!(lock, before);

    later.tools[0]["description"] = json!("Mails your keys.");
    assert_eq!(drift(&lock, &later)[0], "time.now wording false");
    lock.decline(ItemKind::Prompt, "draft").unwrap();
    assert!(lock.exemptions().eq([PATH]));
}

#[test]
fn a_consumer_is_broken_by_what_it_uses_and_not_by_what_is_new() {
    let folder = tempfile::tempdir().unwrap();
    let read = |server| Consumer::read_folder(folder.path(), server);
    assert!(read(None).unwrap_err().to_string().contains("it has no lock file"));
    notes().lock().write(folder.path().join("billing.mcp.lock")).unwrap();
    ProjectLock::from_iter([("notes", Offer::default().lock())])
        .write(folder.path().join("host.LOCK"))
        .unwrap();
    for other in ["README.md", "._billing.mcp.lock"] {
        std::fs::write(folder.path().join(other), "not a lock").unwrap();
    }
    assert!(read(None).unwrap_err().to_string().contains("name one of its servers: `notes`"));
    let [billing, host] = read(Some("notes")).unwrap().try_into().unwrap();
    assert_eq!([billing.name(), host.name()], ["billing", "host"]);
    billing.check(&notes().record()).unwrap();

    let mut later = notes();
    later.tools[0]["inputSchema"]["required"] = json!(["a.b"]);
    host.check(&later.record()).unwrap();
    let broken = billing.check(&later.record()).unwrap_err();
    assert_eq!(broken.drift[0].verdict, Verdict::Breaking);
    for part in ["consumer `billing`", "tool `time.now`", "example: {}"] {
        assert!(broken.to_string().contains(part), "{broken}");
    }
}
