//! Locks that ignore poisoning, and boxed futures.
//!
//! No user code runs under our locks, and each update leaves the data consistent, so a poisoned lock
//! is still safe to use.

use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub(crate) type BoxFuture<T> = BorrowingFuture<'static, T>;
pub(crate) type BorrowingFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// `tokio::spawn` of a boxed future. tokio copies a future several times as it spawns it, and its code
/// for a task is compiled anew for each type of future. A box avoids both.
#[cfg(any(feature = "client", feature = "server"))]
pub(crate) fn spawn_boxed(task: impl Future<Output = ()> + Send + 'static) -> tokio::task::JoinHandle<()> {
    tokio::spawn(Box::pin(task) as BoxFuture<()>)
}

pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn read<T>(lock: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}
