//! A chat's webhook, which keeps what is posted to it.

use std::sync::{Arc, Mutex};

use axum::Router;

use crate::{Task, listen};

/// It listens on loopback until it is dropped.
pub struct Webhook {
    /// Where to post.
    pub url: String,
    bodies: Arc<Mutex<Vec<String>>>,
    _serving: Task,
}

impl Webhook {
    /// It accepts every request.
    pub fn start() -> Self {
        let (listener, port) = listen();
        let bodies = Arc::<Mutex<Vec<String>>>::default();
        let kept = bodies.clone();
        let app = Router::new()
            .fallback(move |body: String| async move { kept.lock().unwrap().push(body) });
        Self {
            url: format!("http://127.0.0.1:{port}/hook"),
            bodies,
            _serving: Task::spawn(axum::serve(listener, app)),
        }
    }

    /// The body of the last request, or "" if there was none.
    pub fn last(&self) -> String {
        self.bodies.lock().unwrap().last().cloned().unwrap_or_default()
    }
}
