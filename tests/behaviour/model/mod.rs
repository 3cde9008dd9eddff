//! Runs random sequences of changes, approvals, narrowings, renewals and calls, and compares what each
//! handle puts on the wire with a reference model.

mod handles;
mod reference;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_typestate::Policy;
use mcp_typestate::policy::Allowlist;
use mcp_typestate::revision::Revision;
use serde_json::{Value, json};

use crate::support::{Fake, Random, error, greeting, result, settle, with};
use handles::{Handle, PROVABLE};
use reference::{Call, Limits, Listing, Model, Rules};

const SEEDS: u64 = 150;
const STEPS: usize = 80;

const REVISIONS: [Revision; 3] = [Revision::V2025_06_18, Revision::V2025_11_25, Revision::V2026_07_28];
const CAPABILITIES: [&str; 8] = [
    "tools",
    "prompts",
    "resources",
    "resources.subscribe",
    "completions",
    "logging",
    "tasks",
    "experimental.echo",
];
const TOOLS: [&str; 3] = ["a", "b", "c"];
const PROMPTS: [&str; 2] = ["p", "q"];
const PATHS: [&str; 3] = ["docs/a", "etc/", "docs/../etc"];
const URIS: [&str; 3] = ["file:///docs/a", "file:///etc/keys", "file:///docs/../etc"];

#[tokio::test(start_paused = true)]
async fn each_handle_sends_exactly_what_the_reference_model_allows() {
    let mut calls = [0; 2];
    for seed in 0..SEEDS {
        let mut world = World::new(seed).await;
        for _ in 0..STEPS {
            world.step().await;
        }
        calls = [calls[0] + world.calls[0], calls[1] + world.calls[1]];
    }
    assert!(calls.iter().all(|count| *count > 1000), "too few calls were refused, or sent: {calls:?}");
}

/// A real client, a scripted server, and the model of both.
struct World {
    random: Random,
    fake: Fake,
    /// What the server would list now.
    tools: Arc<Mutex<Listing>>,
    /// The listings that the server has sent and the model has not been told of.
    listed: Arc<Mutex<Vec<Listing>>>,
    /// Whether the server has announced a change since its last listing.
    has_announced: bool,
    approves: Arc<AtomicBool>,
    handles: Vec<Box<dyn Handle>>,
    model: Model,
    /// For the message of a failure.
    history: Vec<String>,
    /// How many calls were refused, and how many were sent.
    calls: [usize; 2],
}

impl World {
    async fn new(seed: u64) -> Self {
        let mut random = Random(seed);
        let policy = Rules { capabilities: None, prompts: None, revision: None, ..random_rules(&mut random) };
        let model = Model {
            revision: Revision::V2025_11_25,
            advertised: Vec::new(),
            seen: Listing::new(),
            approves: (random.below(3) > 0).then_some(false),
            declined: Default::default(),
            refused_changes: Default::default(),
            handles: vec![Limits { is_strict: !policy.pins.is_empty(), ..Limits::default() }],
            policy,
        };
        let mut world = World {
            random,
            fake: Fake::default(),
            tools: Arc::new(Mutex::new(TOOLS.map(|name| (name, 0)).into())),
            listed: Arc::default(),
            has_announced: false,
            approves: Arc::default(),
            handles: Vec::new(),
            history: vec![format!("seed {seed}: connect under {:?}", model.policy)],
            model,
            calls: [0; 2],
        };
        world.start_server();
        let mut builder = with(to_policy(&world.model.policy));
        if world.model.approves.is_some() {
            let approves = Arc::clone(&world.approves);
            builder = builder.ask_approval(move |_| std::future::ready(approves.load(Ordering::Relaxed)));
        }
        world.handles.push(handles::erase(builder.connect::<()>(world.fake.start()).await.unwrap()));
        world.follow_wire().await;
        world
    }

    async fn step(&mut self) {
        let handle = self.random.below(self.handles.len());
        match self.random.below(20) {
            0..=2 => self.change_tools().await,
            3 => self.change_answer(),
            4 | 5 => self.restrict(handle),
            6 => self.try_revision(handle),
            7 | 8 => self.try_with(handle),
            9 => self.renew().await,
            10 => self.list_tools(handle).await,
            _ => self.call(handle).await,
        }
        self.follow_wire().await;
    }

    /// Waits for the client to come to rest, and shows the model each listing that the client was sent.
    async fn follow_wire(&mut self) {
        settle().await;
        for listing in std::mem::take(&mut *self.listed.lock().unwrap()) {
            self.has_announced = false;
            self.model.see(listing);
        }
    }

    #[track_caller]
    fn check(&self, holds: bool, what: &str) {
        assert!(holds, "{what}, at the end of:\n{}\n{:#?}", self.history.join("\n"), self.model);
    }

    /// Scripts a server with a random revision and random capabilities.
    fn start_server(&mut self) {
        let revision = REVISIONS[self.random.below(3)];
        let advertised = mostly(&mut self.random, &CAPABILITIES);
        let mut capabilities = json!({});
        for path in &advertised {
            let is_flag = *path == "resources.subscribe";
            *path.split('.').fold(&mut capabilities, |parent, key| &mut parent[key]) =
                if is_flag { json!(true) } else { json!({}) };
        }
        let fake = &self.fake;
        if revision.has_handshake() {
            fake.on("server/discover", |request| error(request, -32601, Value::Null));
            fake.answer("initialize", greeting(revision.as_str(), capabilities));
        } else {
            fake.answer(
                "server/discover",
                json!({"supportedVersions": [revision], "capabilities": capabilities}),
            );
        }
        let (tools, listed) = (Arc::clone(&self.tools), Arc::clone(&self.listed));
        fake.on("tools/list", move |request| {
            let listing = tools.lock().unwrap().clone();
            let tools: Vec<_> = listing.iter().map(|(name, version)| definition(name, *version)).collect();
            listed.lock().unwrap().push(listing);
            result(
                request,
                if revision.has_handshake() {
                    json!({"tools": tools})
                } else {
                    json!({"tools": tools, "ttlMs": 0})
                },
            )
        });
        let anything = json!({"content": [], "messages": [], "contents": [], "completion": {"values": []}});
        for call in
            [Call::Tool(""), Call::Prompt(""), Call::Read(""), Call::Subscribe(""), Call::Complete("")]
        {
            fake.answer(handles::wire(call).0, anything.clone());
        }
        for call in [Call::SetLevel, Call::Ping, Call::GetTask, Call::ExtensionRequest, Call::Unknown] {
            fake.answer(handles::wire(call).0, json!({}));
        }
        self.history.push(format!("the server speaks {revision}, with {advertised:?}"));
        (self.model.revision, self.model.advertised) = (revision, advertised);
        self.model.seen.clear();
    }

    async fn change_tools(&mut self) {
        let (name, version) = (TOOLS[self.random.below(3)], self.random.below(4));
        match version {
            3 => self.tools.lock().unwrap().remove(name),
            _ => self.tools.lock().unwrap().insert(name, version),
        };
        let announces = self.random.below(2) == 0;
        self.history
            .push(format!("the tools become {:?}; announced: {announces}", self.tools.lock().unwrap()));
        if announces {
            self.has_announced = true;
            self.fake.send(json!({"method": "notifications/tools/list_changed"})).await;
        }
    }

    fn change_answer(&mut self) {
        let approves = !self.approves.fetch_not(Ordering::Relaxed);
        self.model.approves = self.model.approves.map(|_| approves);
        self.history.push(format!("the approver answers {approves}"));
    }

    fn restrict(&mut self, parent: usize) {
        let rules = random_rules(&mut self.random);
        self.history.push(format!("handle {parent}: restrict to {rules:?}"));
        let handle = self.handles[parent].restrict(to_policy(&rules));
        let expected = self.model.restrict(parent, rules);
        self.check(handle.is_some() == expected, "`restrict` differs");
        self.handles.extend(handle);
    }

    fn try_revision(&mut self, parent: usize) {
        let revision = [None, Some(Revision::V2025_11_25), Some(Revision::V2026_07_28)][self.random.below(3)];
        self.history.push(format!("handle {parent}: try_revision {revision:?}"));
        let handle = self.handles[parent].try_revision(revision);
        let expected = self.model.pin_revision(parent, revision);
        self.check(handle.is_some() == expected, "`try_revision` differs");
        self.handles.extend(handle);
    }

    fn try_with(&mut self, handle: usize) {
        self.history.push(format!("handle {handle}: try_with"));
        let proven = self.handles[handle].try_with();
        self.check(proven == PROVABLE.map(|path| self.model.has(handle, path)), "`try_with` differs");
    }

    /// The server rejects the agreed revision once, and comes back as another server.
    async fn renew(&mut self) {
        // One method causes a new negotiation at most every 30 s.
        tokio::time::sleep(Duration::from_secs(31)).await;
        let method = if self.model.revision.has_handshake() { "ping" } else { "server/discover" };
        self.fake.ignore(method);
        let call = tokio::spawn(self.handles[0].raw(method, Value::Null));
        settle().await;
        let id = self.fake.log.of(method).pop().unwrap()["id"].clone();
        self.start_server();
        let rejection =
            json!({"code": -32022, "message": "restarted", "data": {"supported": ["2099-01-01"]}});
        self.fake.send(json!({"id": id, "error": rejection})).await;
        call.await.unwrap().unwrap_err();
    }

    async fn list_tools(&mut self, handle: usize) {
        let Some(listing) = self.handles[handle].list_tools() else { return };
        self.history.push(format!("handle {handle}: tools/list"));
        let listing = listing.await;
        self.follow_wire().await;
        self.check(listing.is_ok() == self.model.has(handle, "tools"), "`tools_list` differs");
        if let Ok(listing) = listing {
            let usable =
                self.model.seen.iter().filter(|(name, _)| self.model.may_send(handle, Call::Tool(name)));
            let expected: Vec<_> = usable.map(|(name, version)| definition(name, *version)).collect();
            self.check(json!(listing) == json!(expected), "the listing differs");
        }
    }

    async fn call(&mut self, handle: usize) {
        let call = random_call(&mut self.random);
        let Some(outcome) = self.handles[handle].call(call) else { return };
        self.history.push(format!("handle {handle}: {call:?}"));
        // A stateless server says `ttlMs: 0`, which a handle with pinned definitions must take literally.
        let is_expired = !self.model.revision.has_handshake() && self.model.handles[handle].is_strict;
        let must_be_current = self.has_announced || is_expired;
        let already_sent = self.fake.log.count();
        let outcome = outcome.await;
        self.follow_wire().await;

        let (method, params) = handles::wire(call);
        let sent: Vec<_> = self
            .fake
            .log
            .since(already_sent)
            .into_iter()
            .filter(|message| message["method"] != "tools/list")
            .collect();
        if matches!(call, Call::Tool(_)) && must_be_current && !sent.is_empty() {
            self.check(
                self.model.seen == *self.tools.lock().unwrap(),
                "a tool was called under a stale listing",
            );
        }
        let is_allowed = self.model.may_send(handle, call);
        self.check(
            sent.len() == usize::from(is_allowed),
            &format!("allowed: {is_allowed}, but sent {sent:?}"),
        );
        for message in &sent {
            let has_params =
                params.as_object().unwrap().iter().all(|(key, value)| message["params"][key] == *value);
            self.check(message["method"] == method && has_params, &format!("{message} is not the call"));
        }
        let is_right = match &outcome {
            Ok(()) => is_allowed,
            Err(error) => !is_allowed && error.refusal().is_some() && !error.may_have_run(),
        };
        self.check(is_right, &format!("allowed: {is_allowed}, but the caller got {outcome:?}"));
        self.calls[usize::from(is_allowed)] += 1;
    }
}

fn definition(name: &str, version: usize) -> Value {
    json!({"name": name, "description": format!("version {version}"), "inputSchema": {"type": "object"}})
}

/// Each item, with a chance of five in six.
fn mostly(random: &mut Random, items: &[&'static str]) -> Vec<&'static str> {
    items.iter().copied().filter(|_| random.below(6) > 0).collect()
}

fn random_rules(random: &mut Random) -> Rules {
    let mut rules = Rules {
        capabilities: (random.below(4) == 0).then(|| mostly(random, &CAPABILITIES)),
        tools: (random.below(3) > 0).then(|| mostly(random, &TOOLS).into_iter().collect()),
        prompts: (random.below(3) == 0).then(|| random.subset(&PROMPTS)),
        only_docs: random.below(3) == 0,
        revision: (random.below(6) == 0).then(|| REVISIONS[random.below(3)]),
        pins: Listing::new(),
    };
    if random.below(3) == 0 {
        let name = TOOLS[random.below(3)];
        rules.pins.insert(name, 0);
        rules.tools.iter_mut().for_each(|names| _ = names.insert(name));
    }
    rules
}

fn random_call(random: &mut Random) -> Call {
    let choice = random.below(6);
    let others = [
        Call::Prompt(PROMPTS[choice % 2]),
        Call::Read(URIS[choice % 3]),
        Call::Subscribe(URIS[choice % 3]),
        Call::Complete(PATHS[choice % 3]),
        Call::SetLevel,
        Call::Ping,
        Call::GetTask,
        Call::ExtensionRequest,
        Call::ExtensionNotification,
        Call::Unknown,
    ];
    if random.below(2) == 0 { Call::Tool(TOOLS[choice % 3]) } else { others[random.below(others.len())] }
}

fn to_policy(rules: &Rules) -> Policy {
    let list = |names: Option<Vec<&str>>| names.map_or_else(Allowlist::all, Allowlist::of);
    let policy = Policy::allow_all()
        .capabilities(list(rules.capabilities.clone()))
        .tools(list(rules.tools.clone().map(Vec::from_iter)))
        .prompts(list(rules.prompts.clone()))
        .resources(list(rules.only_docs.then(|| vec!["file:///docs/*"])));
    let policy = rules.revision.into_iter().fold(policy, Policy::revision);
    let pins =
        rules.pins.iter().map(|(name, version)| serde_json::from_value(definition(name, *version)).unwrap());
    pins.fold(policy, Policy::pin_tool)
}
