//! The table of the specification's capabilities. `mcp_typestate::caps` is generated from it.

use crate::path;
use crate::revision::Revision;

/// The first revision whose schema has `extensions`. An extension's marker begins here unless it says
/// otherwise, so that a program advertises an extension in `initialize` only if its author chose to.
pub const EXTENSIONS_IN_SCHEMA: Revision = Revision::V2026_07_28;

/// One row of the table.
#[derive(Debug)]
pub struct CoreCapability {
    /// The name of its marker type.
    pub marker: &'static str,
    /// The marker of the capability that it implies.
    pub parent: Option<&'static str>,
    /// The side that advertises it.
    pub side: Side,
    /// Whether it is on only when `true`. Any other capability is an object, and on when present.
    pub is_flag: bool,
    /// Its wire path.
    pub path: &'static str,
    /// The first revision that has it.
    pub since: Revision,
    /// The last revision that has it, if a later one removed it.
    pub until: Option<Revision>,
    /// The lines of the marker's documentation, which follow its wire path and a colon.
    pub docs: &'static [&'static str],
}

/// The end of a session that advertises a capability.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The end that offers tools, resources and prompts.
    Server,
    /// The end that opens the session.
    Client,
}

impl CoreCapability {
    /// The row for exactly this wire path.
    pub fn find(side: Side, path: &str) -> Option<&'static Self> {
        ALL.iter().find(|row| row.side == side && row.path == path)
    }

    /// The row for this wire path or, for an unlisted entry of `extensions` or `experimental`, for its map.
    pub fn covering(side: Side, path: &str) -> Option<&'static Self> {
        Self::find(side, path).or_else(|| Self::find(side, path::map_entry(path)?.0))
    }

    /// Whether `revision` has it.
    pub fn exists_in(&self, revision: Revision) -> bool {
        self.since <= revision && self.until.is_none_or(|until| revision <= until)
    }
}

impl Side {
    /// `server` or `client`.
    pub fn as_str(self) -> &'static str {
        match self {
            Side::Server => "server",
            Side::Client => "client",
        }
    }

    /// The other side.
    pub fn opposite(self) -> Side {
        match self {
            Side::Server => Side::Client,
            Side::Client => Side::Server,
        }
    }
}

/// A row is its documentation, then `Marker[: Parent] = side kind "wire.path", First..[=Last];`.
macro_rules! table {
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
    (@side server) => { Side::Server };
    (@side client) => { Side::Client };
    (@is_flag flag) => { true };
    (@is_flag object) => { false };
    ($(
        $(#[doc = $docs:literal])*
        $marker:ident $(: $parent:ident)? = $side:ident $kind:ident $path:literal,
        $since:ident $(..)? $(..= $until:ident)?;
    )*) => {
        /// Every capability of the specification, each after its parent.
        pub const ALL: &[CoreCapability] = &[$(CoreCapability {
            marker: stringify!($marker),
            parent: table!(@option $(stringify!($parent))?),
            side: table!(@side $side),
            is_flag: table!(@is_flag $kind),
            path: $path,
            since: Revision::$since,
            until: table!(@option $(Revision::$until)?),
            docs: &[$($docs),*],
        }),*];
    };
}

table! {
    /// the server offers tools.
    Tools = server object "tools", V2024_11_05..;
    /// the server says when its list of tools changes.
    ToolsListChanged: Tools = server flag "tools.listChanged", V2024_11_05..;
    /// the server offers resources and resource templates.
    Resources = server object "resources", V2024_11_05..;
    /// the server says when its list of resources changes.
    ResourcesListChanged: Resources = server flag "resources.listChanged", V2024_11_05..;
    /// the server says when a resource that the client follows is updated.
    ResourcesSubscribe: Resources = server flag "resources.subscribe", V2024_11_05..;
    /// the server offers prompts.
    Prompts = server object "prompts", V2024_11_05..;
    /// the server says when its list of prompts changes.
    PromptsListChanged: Prompts = server flag "prompts.listChanged", V2024_11_05..;
    /// the server sends log messages.
    Logging = server object "logging", V2024_11_05..;
    /// the server completes the arguments of prompts and resource templates. From 2025-03-26.
    Completions = server object "completions", V2025_03_26..;
    /// the server has capabilities outside the specification.
    Experimental = server object "experimental", V2024_11_05..;
    /// the server has extensions.
    ///
    /// Only the schema of 2026-07-28 has this key, but SEP-2133 also puts it in `initialize`.
    Extensions = server object "extensions", V2024_11_05..;
    /// the server may run a tool call as a task. From 2026-07-28.
    TasksExtension: Extensions = server object "extensions.io.modelcontextprotocol/tasks", V2026_07_28..;
    /// the server hosts tasks. Only in 2025-11-25.
    Tasks = server object "tasks", V2025_11_25..=V2025_11_25;
    /// the server lists its tasks.
    TasksList: Tasks = server object "tasks.list", V2025_11_25..=V2025_11_25;
    /// the server's tasks can be cancelled.
    TasksCancel: Tasks = server object "tasks.cancel", V2025_11_25..=V2025_11_25;
    /// the server runs some requests as tasks.
    TasksRequests: Tasks = server object "tasks.requests", V2025_11_25..=V2025_11_25;
    /// the server runs some tool requests as tasks.
    TasksRequestsTools: TasksRequests = server object "tasks.requests.tools", V2025_11_25..=V2025_11_25;
    /// the server runs a tool call as a task when asked to.
    TasksRequestsToolsCall: TasksRequestsTools = server object "tasks.requests.tools.call", V2025_11_25..=V2025_11_25;

    /// the client lists the folders that the server should work in.
    Roots = client object "roots", V2024_11_05..;
    /// the client says when its roots change. Until 2025-11-25.
    RootsListChanged: Roots = client flag "roots.listChanged", V2024_11_05..=V2025_11_25;
    /// the client runs a language model for the server.
    Sampling = client object "sampling", V2024_11_05..;
    /// the client lets the model use tools while sampling. From 2025-11-25.
    SamplingTools: Sampling = client object "sampling.tools", V2025_11_25..;
    /// the client adds its own context to a sampling request when asked to. From 2025-11-25.
    SamplingContext: Sampling = client object "sampling.context", V2025_11_25..;
    /// the client asks its user questions for the server, in at least one mode. From 2025-06-18.
    Elicitation = client object "elicitation", V2025_06_18..;
    /// the client shows forms. From 2025-06-18.
    ///
    /// The key itself came with 2025-11-25. A client that names no mode, as none can in 2025-06-18,
    /// has forms, so this one marker serves every revision that has elicitation.
    ElicitationForm: Elicitation = client object "elicitation.form", V2025_06_18..;
    /// the client sends its user to a URL. From 2025-11-25.
    ElicitationUrl: Elicitation = client object "elicitation.url", V2025_11_25..;
    /// the client has capabilities outside the specification.
    ClientExperimental = client object "experimental", V2024_11_05..;
    /// the client has extensions.
    ///
    /// Only the schema of 2026-07-28 has this key, but SEP-2133 also puts it in `initialize`.
    ClientExtensions = client object "extensions", V2024_11_05..;
    /// the client accepts a task in answer to a tool call. From 2026-07-28.
    ClientTasksExtension: ClientExtensions = client object "extensions.io.modelcontextprotocol/tasks", V2026_07_28..;
    /// the client hosts tasks. Only in 2025-11-25.
    ClientTasks = client object "tasks", V2025_11_25..=V2025_11_25;
    /// the client lists its tasks.
    ClientTasksList: ClientTasks = client object "tasks.list", V2025_11_25..=V2025_11_25;
    /// the client's tasks can be cancelled.
    ClientTasksCancel: ClientTasks = client object "tasks.cancel", V2025_11_25..=V2025_11_25;
    /// the client runs some requests as tasks.
    ClientTasksRequests: ClientTasks = client object "tasks.requests", V2025_11_25..=V2025_11_25;
    /// the client runs some sampling requests as tasks.
    ClientTasksRequestsSampling: ClientTasksRequests =
        client object "tasks.requests.sampling", V2025_11_25..=V2025_11_25;
    /// the client runs `sampling/createMessage` as a task when asked to.
    ClientTasksRequestsSamplingCreateMessage: ClientTasksRequestsSampling =
        client object "tasks.requests.sampling.createMessage", V2025_11_25..=V2025_11_25;
    /// the client runs some elicitation requests as tasks.
    ClientTasksRequestsElicitation: ClientTasksRequests =
        client object "tasks.requests.elicitation", V2025_11_25..=V2025_11_25;
    /// the client runs `elicitation/create` as a task when asked to.
    ClientTasksRequestsElicitationCreate: ClientTasksRequestsElicitation =
        client object "tasks.requests.elicitation.create", V2025_11_25..=V2025_11_25;
}
