//! The names that an extension's method cannot have, because it would get around a core method's gate.

/// A test in `protocol::method` checks that every method of its table is here.
const CORE_METHODS: &[&str] = &[
    "completion/complete",
    "elicitation/create",
    "initialize",
    "logging/setLevel",
    "notifications/cancelled",
    "notifications/elicitation/complete",
    "notifications/initialized",
    "notifications/message",
    "notifications/progress",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
    "notifications/resources/updated",
    "notifications/roots/list_changed",
    "notifications/subscriptions/acknowledged",
    "notifications/tasks",
    "notifications/tasks/status",
    "notifications/tools/list_changed",
    "ping",
    "prompts/get",
    "prompts/list",
    "resources/list",
    "resources/read",
    "resources/subscribe",
    "resources/templates/list",
    "resources/unsubscribe",
    "roots/list",
    "sampling/createMessage",
    "server/discover",
    "subscriptions/listen",
    "tasks/cancel",
    "tasks/get",
    "tasks/list",
    "tasks/result",
    "tasks/update",
    "tools/call",
    "tools/list",
];

/// Case is ignored, in case a peer ignores it. JSON-RPC keeps `rpc.` for itself.
pub(crate) const fn is_reserved(name: &str) -> bool {
    let mut methods = CORE_METHODS;
    while let [method, others @ ..] = methods {
        if name.as_bytes().eq_ignore_ascii_case(method.as_bytes()) {
            return true;
        }
        methods = others;
    }
    matches!(name.as_bytes().first_chunk::<4>(), Some(start) if start.eq_ignore_ascii_case(b"rpc."))
}
