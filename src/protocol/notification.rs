//! What notifications carry.

use super::RawJson;
use crate::revision::Revision::V2025_03_26;

wire_enum! {
    /// The severity of a log message, as in syslog. More severe levels compare as greater.
    pub enum LogLevel {
        /// Detail for developers.
        Debug = "debug",
        /// Ordinary events.
        Info = "info",
        /// Ordinary but notable events.
        Notice = "notice",
        /// Something may be wrong.
        Warning = "warning",
        /// Something failed.
        Error = "error",
        /// A component failed.
        Critical = "critical",
        /// Someone must act now.
        Alert = "alert",
        /// The system is unusable.
        Emergency = "emergency",
    }
}

wire_object! {
    /// A server's log message.
    pub struct LogMessage {
        /// Its severity.
        level: LogLevel,
        /// Its text, or any other JSON.
        data: RawJson,
    } optional {
        /// The part of the server that it comes from.
        logger: String,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }

    /// How far a request has come.
    pub struct Progress {
        /// A number that grows with each report.
        progress: f64,
    } optional {
        /// The number at which the work is done.
        total: f64,
        /// What is being done.
        message: String where V2025_03_26..,
    }

    /// A resource has changed, and can be read again.
    pub struct ResourceUpdated {
        /// The resource that was subscribed to, or a part of it.
        uri: String,
    } optional {
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }

    /// The notifications that `subscriptions/listen` asks for, or that the server agrees to send.
    #[derive(Default)]
    pub struct SubscriptionFilter {} optional {
        /// Changes to the list of tools.
        tools_list_changed: bool,
        /// Changes to the list of prompts.
        prompts_list_changed: bool,
        /// Changes to the list of resources.
        resources_list_changed: bool,
        /// Updates of these resources.
        resource_subscriptions: Vec<String>,
        /// The states of these tasks.
        task_ids: Vec<String>,
    }
}

impl SubscriptionFilter {
    /// Whether every notification that this filter asks for is also in `other`.
    pub(crate) fn is_within(&self, other: &SubscriptionFilter) -> bool {
        let flags = |filter: &Self| {
            [filter.tools_list_changed, filter.prompts_list_changed, filter.resources_list_changed]
        };
        let has_all = |ours: &Option<Vec<String>>, theirs: &Option<Vec<String>>| {
            ours.iter().flatten().all(|name| theirs.as_ref().is_some_and(|theirs| theirs.contains(name)))
        };
        flags(self)
            .into_iter()
            .zip(flags(other))
            .all(|(ours, theirs)| ours != Some(true) || theirs == Some(true))
            && has_all(&self.resource_subscriptions, &other.resource_subscriptions)
            && has_all(&self.task_ids, &other.task_ids)
    }
}

impl LogMessage {
    /// A message whose data is plain text.
    pub fn text(level: LogLevel, text: impl AsRef<str>) -> Self {
        LogMessage::new(level, RawJson::of(&text.as_ref()))
    }
}
