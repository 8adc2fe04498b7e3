//! Carries out a CONNECT, through this machine's own proxy if it has one.

use std::time::Duration;

use hyper::body::Incoming;
use hyper::{Request, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use tower_service::Service;

use crate::net::root_cause;

const PATIENCE: Duration = Duration::from_secs(30);

pub async fn open(request: Request<Incoming>) -> Result<(), String> {
    let authority = request.uri().authority().map_or("", |authority| authority.as_str());
    let target: Uri = format!("https://{authority}").parse().map_err(|error| root_cause(&error))?;
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_connect_timeout(Some(PATIENCE));
    let server = match Matcher::from_system().intercept(&target) {
        None => connector.call(target).await.map_err(|error| root_cause(&error))?,
        Some(proxy) => {
            let tunnel = Tunnel::new(proxy.uri().clone(), connector);
            let mut tunnel = proxy.basic_auth().into_iter().cloned().fold(tunnel, Tunnel::with_auth);
            tunnel.call(target).await.map_err(|error| root_cause(&error))?
        }
    };
    tokio::spawn(async move {
        if let Ok(agent) = hyper::upgrade::on(request).await {
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(agent), &mut server.into_inner()).await;
        }
    });
    Ok(())
}
