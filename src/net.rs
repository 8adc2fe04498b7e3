//! Downloads, and the rules for every HTTP client. No client exists until one is needed.

use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use etcetera::BaseStrategy;
use reqwest::blocking::{ClientBuilder, Response};
use reqwest::header::{ACCEPT, HeaderMap, LOCATION, RETRY_AFTER};
use url::{Host, Url};

use crate::error::{Error, ErrorKind, Result};

const MAX_REDIRECTS: usize = 8;
const MAX_DURATION: Duration = Duration::from_secs(300);

/// One download. System CAs and proxies apply.
#[derive(Clone, Copy)]
pub struct Get<'a> {
    pub url: &'a str,
    /// A larger body, once decompressed, is refused.
    pub max_bytes: u64,
    /// How long the server may stay silent.
    pub patience: Duration,
    pub accept: &'a str,
    /// Goes with the first request alone, never with a redirect.
    pub token: Option<&'a str>,
    /// Lets the server compress the body. Off for a file that is compressed already.
    pub gzip: bool,
}

#[derive(Debug)]
pub struct Failure {
    pub reason: Reason,
    pub error: Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    RateLimited,
    /// The server refused otherwise, with this HTTP status.
    Status(u16),
    Other,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl<'a> Get<'a> {
    pub fn new(url: &'a str, max_bytes: u64) -> Self {
        Self { url, max_bytes, patience: Duration::from_secs(30), accept: "*/*", token: None, gzip: true }
    }

    pub fn bytes(&self) -> Result<Vec<u8>, Failure> {
        self.bytes_with_progress(&mut |_, _| {})
    }

    /// `progress` gets the bytes so far, and the total where the server states it.
    pub fn bytes_with_progress(&self, progress: &mut dyn FnMut(u64, Option<u64>)) -> Result<Vec<u8>, Failure> {
        let started = Instant::now();
        let mut response = self.follow_redirects()?;
        let total = response.content_length();
        let (mut body, mut chunk) = (Vec::new(), vec![0; 64 << 10]);
        loop {
            if total.unwrap_or(body.len() as u64) > self.max_bytes {
                return Err(self.fail(&format!("it is larger than {} MiB", self.max_bytes >> 20), "check the URL"));
            }
            if started.elapsed() > MAX_DURATION {
                return Err(self.fail(&format!("it timed out after {} s", MAX_DURATION.as_secs()), "try again"));
            }
            progress(body.len() as u64, total);
            match response.read(&mut chunk) {
                Ok(0) => return Ok(body),
                Ok(count) => body.extend_from_slice(&chunk[..count]),
                Err(error) => return Err(self.fail(&format!("it was cut off ({})", root_cause(&error)), "try again")),
            }
        }
    }

    fn follow_redirects(&self) -> Result<Response, Failure> {
        let url = Url::parse(self.url).ok().filter(is_secure);
        let mut url = url.ok_or_else(|| self.fail("the URL is not allowed", SECURE_URL))?;
        let mut token = self.token;
        for _ in 0..=MAX_REDIRECTS {
            let response = self.request(&url, token.take()).map_err(|error| self.unreachable(error))?;
            let status = response.status();
            let Some(location) = header(response.headers(), LOCATION.as_str()).filter(|_| status.is_redirection())
            else {
                return if status == 200 { Ok(response) } else { Err(self.refused(&response)) };
            };
            let is_no_weaker =
                |next: &Url| is_secure(next) && (next.scheme() == "https" || next.scheme() == url.scheme());
            let next = url.join(location).ok().filter(is_no_weaker);
            url = next.ok_or_else(|| self.fail("it redirects to a URL that is not allowed", SECURE_URL))?;
        }
        Err(self.fail("it redirects too often", "check the URL"))
    }

    fn request(&self, url: &Url, token: Option<&str>) -> reqwest::Result<Response> {
        let client = ClientBuilder::from(client_for(url)).timeout(self.patience).gzip(self.gzip);
        let request = client.build()?.get(url.clone()).header(ACCEPT, self.accept);
        token.into_iter().fold(request, |request, token| request.bearer_auth(token)).send()
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        let is_silent = error.is_timeout();
        let cause = if is_silent { "it timed out".into() } else { root_cause(&error.without_url()) };
        let hint = if cause.contains("certificate") {
            "add the server's CA to the system's trust store, or on Linux name it in SSL_CERT_FILE"
        } else {
            "check the network and HTTPS_PROXY, then try again"
        };
        let mut failure = self.fail(&cause, hint);
        if is_silent {
            failure.error.kind = ErrorKind::TimedOut;
        }
        failure
    }

    fn refused(&self, response: &Response) -> Failure {
        let (status, headers) = (response.status(), response.headers());
        let number = |name| header(headers, name).and_then(|value| value.parse::<u64>().ok());
        let (wait, spent) = (number(RETRY_AFTER.as_str()), number("x-ratelimit-remaining") == Some(0));
        if status == 429 || (status == 403 && (spent || wait.is_some())) {
            let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
            let wait = wait.or(number("x-ratelimit-reset").map(|reset| reset.saturating_sub(now)));
            let when = wait.map_or("later".into(), |seconds| format!("in {} min", seconds.div_ceil(60).max(1)));
            let failure = self.fail("the server's rate limit is used up", &format!("try again {when}"));
            return Failure { reason: Reason::RateLimited, ..failure };
        }
        let hint = if status.is_server_error() { "try again later" } else { "check the URL and who may read it" };
        Failure { reason: Reason::Status(status.as_u16()), ..self.fail(&format!("the server answered {status}"), hint) }
    }

    fn fail(&self, cause: &str, hint: &str) -> Failure {
        Failure {
            reason: Reason::Other,
            error: Error::new(format!("cannot download {}: {cause}", shown(self.url)), hint),
        }
    }
}

/// It follows no redirect, which could take a token elsewhere.
pub fn client_for(url: &Url) -> reqwest::ClientBuilder {
    // This fails only where a provider is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, and is far quicker to build than aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut client = reqwest::Client::builder()
        .user_agent(concat!("inspan/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none());
    if is_loopback(url) {
        client = client.no_proxy();
    }
    if url.scheme() == "http" { client.tls_certs_only([]) } else { client }
}

const SECURE_URL: &str = "use an https:// URL without credentials (http:// is for loopback only)";

/// Whether nobody can read what is sent there, and the URL holds no user or password.
pub fn is_secure(url: &Url) -> bool {
    let encrypted = url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
    encrypted && url.username().is_empty() && url.password().is_none()
}

/// The user's cache folder for inspan. It may not exist yet; `apply::write_untracked` creates it.
pub fn cache_folder() -> Result<PathBuf> {
    let homeless = |_| Error::new("there is no home folder to keep a cache in", "set HOME");
    Ok(etcetera::choose_base_strategy().map_err(homeless)?.cache_dir().join("inspan"))
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Without the parts that can hold a secret.
fn shown(url: &str) -> String {
    match Url::parse(url) {
        Ok(url) if url.origin().is_tuple() => format!("{}{}", url.origin().ascii_serialization(), url.path()),
        _ => "from that address".into(),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
