//! Every method of the specification: who sends it, in which revisions, and what it needs.

use crate::Capability;
use crate::capability::revision::RevisionRange;
use crate::capability::side::Role::{self, Client, Server};
use crate::caps;
use crate::revision::Revision::{self, V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};

/// Who may send a method in some revisions, and what it needs there.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rule {
    pub sender: Role,
    pub revisions: RevisionRange,
    /// The capability that must have been advertised, and by whom.
    pub capability: Option<(Role, &'static str)>,
}

const fn only(oldest: Revision, newest: Revision) -> RevisionRange {
    RevisionRange { oldest, newest }
}

const ALL: RevisionRange = RevisionRange::ALL;
const HANDSHAKE: RevisionRange = only(V2024_11_05, V2025_11_25);
const STATELESS: RevisionRange = only(V2026_07_28, Revision::NEWEST);
const NOV_2025: RevisionRange = only(V2025_11_25, V2025_11_25);

const fn free(sender: Role, revisions: RevisionRange) -> Rule {
    Rule { sender, revisions, capability: None }
}

const fn gated<X: Capability>(sender: Role, revisions: RevisionRange) -> Rule {
    Rule { sender, revisions, capability: Some((<X::Side as crate::Side>::ROLE, X::NAME)) }
}

macro_rules! methods {
    ($($variant:ident $name:literal [$($rule:expr),* $(,)?];)*) => {
        /// A method of the specification.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) enum Method {
            $($variant,)*
        }

        impl Method {
            #[cfg(test)]
            const ALL: &[Method] = &[$(Method::$variant),*];

            pub(crate) fn parse(name: &str) -> Option<Method> {
                match name {
                    $($name => Some(Method::$variant),)*
                    _ => None,
                }
            }

            pub(crate) const fn name(self) -> &'static str {
                match self {
                    $(Method::$variant => $name,)*
                }
            }

            const fn rules(self) -> &'static [Rule] {
                match self {
                    $(Method::$variant => const { &[$($rule),*] },)*
                }
            }
        }
    };
}

methods! {
    Initialize "initialize" [free(Client, HANDSHAKE)];
    Discover "server/discover" [free(Client, STATELESS)];
    Ping "ping" [free(Client, HANDSHAKE), free(Server, HANDSHAKE)];
    ToolsList "tools/list" [gated::<caps::Tools>(Client, ALL)];
    ToolsCall "tools/call" [gated::<caps::Tools>(Client, ALL)];
    PromptsList "prompts/list" [gated::<caps::Prompts>(Client, ALL)];
    PromptsGet "prompts/get" [gated::<caps::Prompts>(Client, ALL)];
    ResourcesList "resources/list" [gated::<caps::Resources>(Client, ALL)];
    TemplatesList "resources/templates/list" [gated::<caps::Resources>(Client, ALL)];
    ResourcesRead "resources/read" [gated::<caps::Resources>(Client, ALL)];
    Subscribe "resources/subscribe" [gated::<caps::ResourcesSubscribe>(Client, HANDSHAKE)];
    Unsubscribe "resources/unsubscribe" [gated::<caps::ResourcesSubscribe>(Client, HANDSHAKE)];
    Listen "subscriptions/listen" [free(Client, STATELESS)];
    Complete "completion/complete" [
        free(Client, only(V2024_11_05, V2024_11_05)),
        gated::<caps::Completions>(Client, only(V2025_03_26, Revision::NEWEST)),
    ];
    SetLevel "logging/setLevel" [gated::<caps::Logging>(Client, HANDSHAKE)];
    RootsList "roots/list" [gated::<caps::Roots>(Server, ALL)];
    CreateMessage "sampling/createMessage" [gated::<caps::Sampling>(Server, ALL)];
    Elicit "elicitation/create" [gated::<caps::Elicitation>(Server, only(V2025_06_18, Revision::NEWEST))];
    TasksGet "tasks/get" [
        gated::<caps::Tasks>(Client, NOV_2025),
        gated::<caps::TasksExtension>(Client, STATELESS),
        gated::<caps::ClientTasks>(Server, NOV_2025),
    ];
    TasksCancel "tasks/cancel" [
        gated::<caps::TasksCancel>(Client, NOV_2025),
        gated::<caps::TasksExtension>(Client, STATELESS),
        gated::<caps::ClientTasksCancel>(Server, NOV_2025),
    ];
    TasksList "tasks/list" [gated::<caps::TasksList>(Client, NOV_2025), gated::<caps::ClientTasksList>(Server, NOV_2025)];
    TasksResult "tasks/result" [gated::<caps::Tasks>(Client, NOV_2025), gated::<caps::ClientTasks>(Server, NOV_2025)];
    TasksUpdate "tasks/update" [gated::<caps::TasksExtension>(Client, STATELESS)];

    Initialized "notifications/initialized" [free(Client, HANDSHAKE)];
    Cancelled "notifications/cancelled" [free(Client, ALL), free(Server, ALL)];
    Progress "notifications/progress" [free(Client, HANDSHAKE), free(Server, ALL)];
    Log "notifications/message" [gated::<caps::Logging>(Server, ALL)];
    ToolsChanged "notifications/tools/list_changed" [gated::<caps::ToolsListChanged>(Server, ALL)];
    PromptsChanged "notifications/prompts/list_changed" [gated::<caps::PromptsListChanged>(Server, ALL)];
    ResourcesChanged "notifications/resources/list_changed" [gated::<caps::ResourcesListChanged>(Server, ALL)];
    ResourceUpdated "notifications/resources/updated" [gated::<caps::ResourcesSubscribe>(Server, ALL)];
    RootsChanged "notifications/roots/list_changed" [gated::<caps::RootsListChanged>(Client, HANDSHAKE)];
    ElicitationComplete "notifications/elicitation/complete" [gated::<caps::ElicitationUrl>(Server, NOV_2025)];
    Acknowledged "notifications/subscriptions/acknowledged" [free(Server, STATELESS)];
    TaskStatus "notifications/tasks/status" [
        gated::<caps::ClientTasks>(Client, NOV_2025),
        gated::<caps::Tasks>(Server, NOV_2025),
    ];
    TaskUpdated "notifications/tasks" [gated::<caps::TasksExtension>(Server, STATELESS)];
}

impl Method {
    /// What `sender` needs for this method, or `None` if it cannot send it in `revision`.
    pub(crate) fn rule(self, sender: Role, revision: Revision) -> Option<Rule> {
        self.rules().iter().copied().find(|rule| rule.sender == sender && rule.revisions.contains(revision))
    }

    /// Whether `revision` has this method, for either side.
    pub(crate) fn exists_in(self, revision: Revision) -> bool {
        self.rules().iter().any(|rule| rule.revisions.contains(revision))
    }

    /// Whether this request only reads the server's own metadata, so that sending it twice does no harm.
    pub(crate) fn is_read_only(self) -> bool {
        use Method::{Discover, Ping, PromptsList, ResourcesList, TasksList, TemplatesList, ToolsList};
        matches!(self, Discover | Ping | ToolsList | PromptsList | ResourcesList | TemplatesList | TasksList)
    }

    /// The parameter that names the tool, prompt, resource or task that this request is about.
    pub(crate) fn item_key(self) -> Option<&'static str> {
        match self {
            Method::ToolsCall | Method::PromptsGet => Some("name"),
            Method::ResourcesRead | Method::Subscribe | Method::Unsubscribe => Some("uri"),
            Method::TasksGet | Method::TasksCancel | Method::TasksResult | Method::TasksUpdate => {
                Some("taskId")
            }
            _ => None,
        }
    }

    /// Whether the gate must judge this request's parameters as well as its method.
    pub(crate) fn has_gated_parameters(self) -> bool {
        use Method::{Complete, CreateMessage, Elicit, Initialize, Listen};
        self.item_key().is_some() || matches!(self, Complete | CreateMessage | Elicit | Initialize | Listen)
    }

    pub(crate) fn is_notification(self) -> bool {
        self.name().starts_with("notifications/")
    }

    /// Whether the answer may be `input_required`, from 2026-07-28.
    pub(crate) fn may_require_input(self) -> bool {
        matches!(self, Method::ToolsCall | Method::PromptsGet | Method::ResourcesRead)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::Value;

    use super::*;

    #[test]
    fn no_core_method_can_be_claimed_by_an_extension() {
        for method in Method::ALL {
            assert!(crate::extension::is_reserved(method.name()), "{method:?}");
        }
    }

    #[test]
    #[ignore = "needs the specification's tables in MCP_SPEC_DIR"]
    fn gates_match_the_specification() {
        let folder =
            std::env::var("MCP_SPEC_DIR").expect("MCP_SPEC_DIR names the folder that holds gates.json");
        let table: Value =
            serde_json::from_slice(&std::fs::read(format!("{folder}/gates.json")).unwrap()).unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();

        let mut theirs = BTreeSet::new();
        for row in table["messages"].as_array().unwrap() {
            let gate = row["gate"].as_object().map(|gate| {
                (
                    text(&gate["side"]),
                    gate["path"].as_array().unwrap().iter().map(text).collect::<Vec<_>>().join("."),
                )
            });
            for revision in row["revisions"].as_array().unwrap() {
                let is_notification = row["kind"] == "notification";
                theirs.insert((
                    text(&row["method"]),
                    is_notification,
                    text(&row["sender"]),
                    text(revision),
                    gate.clone(),
                ));
            }
        }
        let mut ours = BTreeSet::new();
        for method in Method::ALL {
            for gate in method.rules() {
                let capability = gate.capability.map(|(side, name)| (side.to_string(), name.to_owned()));
                for revision in gate.revisions.iter() {
                    let (name, sender) = (method.name().to_owned(), gate.sender.to_string());
                    ours.insert((
                        name,
                        method.is_notification(),
                        sender,
                        revision.to_string(),
                        capability.clone(),
                    ));
                }
            }
        }
        assert_eq!(ours, theirs);
    }
}
