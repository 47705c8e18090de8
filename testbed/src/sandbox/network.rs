//! The ways into a Pod's network, and out of it to Services. Each is a Unix socket that `main.sh` connects.

use std::fs;
use std::path::{Path, PathBuf};

use tokio::net::{TcpStream, UnixListener, UnixStream};

use crate::{RUNTIME, Task, listen};

/// One port of a Service, as a Pod reaches it.
pub(crate) struct Route {
    /// The Service's DNS names, with spaces between them.
    pub(crate) names: String,
    pub(crate) port: u16,
    /// The port on this machine that a new connection leads to, if any.
    pub(crate) target: Box<dyn Fn() -> Option<u16> + Send + Sync>,
}

/// A port on loopback that leads to a Unix socket.
pub(super) fn inbound(socket: PathBuf) -> (u16, Task) {
    let (listener, port) = listen();
    let serving = async move {
        while let Ok((mut outer, _)) = listener.accept().await {
            let socket = socket.clone();
            tokio::spawn(async move {
                outer.set_nodelay(true)?;
                let mut inner = UnixStream::connect(socket).await?;
                tokio::io::copy_bidirectional(&mut outer, &mut inner).await
            });
        }
    };
    (port, Task::spawn(serving))
}

/// Gives each route a loopback address inside the Pod. Returns the lines for its hosts file.
pub(super) fn outbound(folder: &Path, routes: Vec<Route>) -> (String, Vec<Task>) {
    fs::create_dir_all(folder).unwrap();
    let _runtime = RUNTIME.enter();
    let mut services: Vec<String> = Vec::new();
    let mut tasks = Vec::new();
    for route in routes {
        if services.last() != Some(&route.names) {
            services.push(route.names.clone());
        }
        let socket = folder.join(format!("127.0.1.{}_{}", services.len(), route.port));
        tasks.push(Task::spawn(forward(UnixListener::bind(socket).unwrap(), route)));
    }
    let lines = services.iter().zip(1..).map(|(names, last)| format!("127.0.1.{last} {names}\n"));
    (lines.collect(), tasks)
}

async fn forward(listener: UnixListener, route: Route) {
    while let Ok((mut inner, _)) = listener.accept().await {
        let Some(port) = tokio::task::block_in_place(&route.target) else { continue };
        tokio::spawn(async move {
            let mut outer = TcpStream::connect(("127.0.0.1", port)).await?;
            outer.set_nodelay(true)?;
            tokio::io::copy_bidirectional(&mut inner, &mut outer).await
        });
    }
}
