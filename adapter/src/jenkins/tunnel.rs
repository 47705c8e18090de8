//! A port on loopback that leads to a port of a Pod, as with `kubectl port-forward`.

use std::net::{Ipv4Addr, SocketAddr};

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::Portforwarder;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::cluster::Cluster;
use crate::{Cause, Error};

/// It closes when it is dropped.
pub(crate) struct Tunnel {
    pub(super) address: SocketAddr,
    _listening: JoinSet<()>,
}

impl Tunnel {
    pub(super) async fn open(
        cluster: &Cluster,
        namespace: &str,
        pod: &str,
        port: u16,
    ) -> Result<Self, Error> {
        let pods = Api::<Pod>::namespaced(cluster.client.clone(), namespace);
        let pod = pod.to_owned();
        // Opened now, while a refusal can still be reported as one.
        let mut first = Some(cluster.call(pods.portforward(&pod, &[port])).await?);
        let no_port = |cause: std::io::Error| Error::new(Cause::Setup, cause.to_string());
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(no_port)?;
        let address = listener.local_addr().map_err(no_port)?;
        let mut listening = JoinSet::new();
        listening.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((connection, _)) = listener.accept().await {
                let forwarder = match first.take() {
                    Some(first) => Ok(first),
                    None => pods.portforward(&pod, &[port]).await,
                };
                if let Ok(forwarder) = forwarder {
                    connections.spawn(Forward(forwarder).carry(connection, port));
                }
            }
        });
        Ok(Self { address, _listening: listening })
    }
}

struct Forward(Portforwarder);

impl Forward {
    async fn carry(mut self, mut connection: TcpStream, port: u16) {
        let _ = connection.set_nodelay(true);
        if let Some(mut stream) = self.0.take_stream(port) {
            // The HTTP client reports a broken connection.
            let _ = tokio::io::copy_bidirectional(&mut connection, &mut stream).await;
        }
    }
}

impl Drop for Forward {
    fn drop(&mut self) {
        self.0.abort();
    }
}
