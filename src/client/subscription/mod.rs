//! Streams of the server's notifications.

mod feed;
mod router;

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Poll};

use serde::de::DeserializeOwned;

pub(super) use feed::Feed;
pub(super) use router::{AfterGap, Event, Router, Topic};

use super::request::Sender;
use crate::protocol::from_peer;
use crate::sync::lock;

/// A stream of events from the server. Dropping it unsubscribes.
///
/// It ends when the server ends it or the connection closes. It is also a `futures_core::Stream`.
/// Like a client, it keeps the connection open.
#[must_use = "dropping a subscription ends it"]
pub struct Subscription<T> {
    // The box keeps this type small, and the mutex makes it `Sync`.
    feed: Box<Mutex<Feed>>,
    /// Turns an event into an item, or returns `None` to skip it.
    decode: fn(Event, &Sender) -> Option<T>,
}

/// The reader of a [`Subscription`] was too slow, and its oldest events were dropped. It goes on
/// with those that are left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "{missed} events were dropped, because they were not read in time; read sooner, or raise `Limits::queued_events`"
)]
#[non_exhaustive]
pub struct Lagged {
    /// How many.
    pub missed: u64,
}

/// One of the server's lists has changed, and can be read again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct ListChanged {}

impl<T> Subscription<T> {
    /// The next event, or `None` once the stream has ended. Dropping this future loses no event.
    pub async fn next(&mut self) -> Option<Result<T, Lagged>> {
        poll_fn(|cx| futures_core::Stream::poll_next(Pin::new(self), cx)).await
    }

    pub(super) fn new(feed: Feed, decode: fn(Event, &Sender) -> Option<T>) -> Self {
        Subscription { feed: Box::new(Mutex::new(feed)), decode }
    }
}

impl<T> futures_core::Stream for Subscription<T> {
    type Item = Result<T, Lagged>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let mut feed = lock(&self.feed);
        loop {
            let event = match std::task::ready!(feed.poll_event(cx)) {
                Some(Ok(event)) => event,
                Some(Err(lagged)) => return Poll::Ready(Some(Err(lagged))),
                None => return Poll::Ready(None),
            };
            if let Some(item) = (self.decode)(event, &feed.sender) {
                return Poll::Ready(Some(Ok(item)));
            }
        }
    }
}

impl<T> fmt::Debug for Subscription<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}

/// Decodes a notification's parameters. A malformed one is skipped, with a warning in the record.
pub(super) fn decode_params<T: DeserializeOwned>(event: Event, sender: &Sender) -> Option<T> {
    let Event::Json(params) = event else { return None };
    from_peer(&params)
        .inspect_err(|_| sender.session.warn("a malformed notification was dropped".to_owned()))
        .ok()
}
