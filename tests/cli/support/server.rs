//! A small HTTP server on loopback, with TLS from a test CA, that records what it is asked.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, LazyLock, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// A name that only [`Server::proxy`] can reach.
pub const PROXIED_HOST: &str = "catalogs.test";

pub struct Authority {
    pub pem: String,
    config: Arc<ServerConfig>,
}

pub static AUTHORITY: LazyLock<Authority> = LazyLock::new(Authority::new);

impl Authority {
    pub fn new() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "test CA");
        let issuer = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let names = CertificateParams::new(["127.0.0.1".into(), PROXIED_HOST.into()]).unwrap();
        let chain = vec![names.signed_by(&key, &issuer).unwrap().der().clone()];
        #[allow(deprecated, reason = "ring is the provider that inspan itself has")]
        let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key.into()).unwrap();
        Self { pem: issuer.pem(), config: config.into() }
    }
}

#[derive(Debug, Clone)]
pub struct Asked {
    pub method: String,
    pub target: String,
    pub authorization: Option<String>,
    pub accept: Option<String>,
    pub if_none_match: Option<String>,
    pub body: String,
}

/// Gives the bytes to send before the connection is closed.
type Handler = Arc<dyn Fn(&Asked) -> Vec<u8> + Send + Sync>;

#[derive(Default)]
struct State {
    /// Whole responses, by request target.
    answers: HashMap<String, Vec<u8>>,
    /// For every other target.
    handler: Option<Handler>,
    asked: Vec<Asked>,
}

pub struct Server {
    /// `127.0.0.1:PORT`.
    pub host: String,
    scheme: &'static str,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn tls() -> Self {
        Self::start("https", answer_over_tls)
    }

    pub fn plain() -> Self {
        Self::start("http", answer)
    }

    /// A proxy that is itself the far end of every tunnel.
    pub fn proxy() -> Self {
        Self::start("http", |mut stream, state| {
            read_request(&mut stream, state)?;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
            answer_over_tls(stream, state)
        })
    }

    fn start(scheme: &'static str, serve: fn(TcpStream, &Mutex<State>) -> Option<()>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { host: listener.local_addr().unwrap().to_string(), scheme, state: Arc::default() };
        let state = server.state.clone();
        std::thread::spawn(move || listener.incoming().for_each(|stream| _ = serve(stream.unwrap(), &state)));
        server
    }

    pub fn url(&self, target: &str) -> String {
        format!("{}://{}{target}", self.scheme, self.host)
    }

    pub fn serve(&self, target: &str, body: impl AsRef<[u8]>) {
        self.reply(target, 200, &[&format!("content-length: {}", body.as_ref().len())], body.as_ref());
    }

    /// The body ends where the connection does, unless a header gives its length.
    pub fn reply(&self, target: &str, status: u16, headers: &[&str], body: &[u8]) {
        self.state.lock().unwrap().answers.insert(target.into(), response(status, headers, body));
    }

    /// Answers each request that has no fixed reply.
    pub fn handle(&self, handler: impl Fn(&Asked) -> Vec<u8> + Send + Sync + 'static) {
        self.state.lock().unwrap().handler = Some(Arc::new(handler));
    }

    pub fn redirect(&self, target: &str, to: &str) {
        self.reply(target, 302, &[&format!("location: {to}")], b"");
    }

    /// The requests since the last call.
    pub fn asked(&self) -> Vec<Asked> {
        std::mem::take(&mut self.state.lock().unwrap().asked)
    }
}

pub fn response(status: u16, headers: &[impl AsRef<str>], body: &[u8]) -> Vec<u8> {
    let headers: String = headers.iter().map(|header| format!("{}\r\n", header.as_ref())).collect();
    [format!("HTTP/1.1 {status} Status\r\nconnection: close\r\n{headers}\r\n").as_bytes(), body].concat()
}

fn answer_over_tls(stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    // The handshake's small writes would each wait for an acknowledgement.
    stream.set_nodelay(true).ok()?;
    let mut stream = StreamOwned::new(ServerConnection::new(AUTHORITY.config.clone()).unwrap(), stream);
    answer(&mut stream, state)?;
    stream.conn.send_close_notify();
    stream.flush().ok()
}

fn answer(mut stream: impl Read + Write, state: &Mutex<State>) -> Option<()> {
    let asked = read_request(&mut stream, state)?;
    let (fixed, handler) = state.lock().map(|it| (it.answers.get(&asked.target).cloned(), it.handler.clone())).unwrap();
    let answer = fixed.or_else(|| Some(handler?(&asked)));
    stream.write_all(answer.as_deref().unwrap_or(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n")).ok()
}

fn read_request(stream: impl Read, state: &Mutex<State>) -> Option<Asked> {
    let mut stream = BufReader::new(stream);
    let lines: Vec<_> = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = lines.first()?.split(' ').map(String::from);
    let header = |name: &str| lines.iter().find_map(|line| line.strip_prefix(&format!("{name}: "))).map(String::from);
    let mut body = String::new();
    stream.take(header("content-length").map_or(0, |length| length.parse().unwrap())).read_to_string(&mut body).ok()?;
    let asked = Asked {
        body,
        method: words.next()?,
        target: words.next()?,
        authorization: header("authorization"),
        accept: header("accept"),
        if_none_match: header("if-none-match"),
    };
    state.lock().unwrap().asked.push(asked.clone());
    Some(asked)
}
