//! Serves the page and its requests on loopback.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use sigpath::{Error, Execution};

use crate::{MAX_REQUEST_BYTES, respond};

/// The longest that a request may take to arrive, and again to be answered.
const PATIENCE: Duration = Duration::from_secs(20);

/// The page may load and ask for nothing but what is served here.
const POLICY: &str =
    "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

macro_rules! files {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../page/", $name)))),+]
    };
}

const FILES: &[(&str, &str)] = &files![
    "index.html",
    "style.css",
    "icon.svg",
    "api.js",
    "bars.js",
    "dom.js",
    "draw.js",
    "main.js",
    "pad.js",
    "presets.js",
    "reconstruct.js",
    "series.js",
    "state.js"
];

/// The explorer, bound to a port of this machine alone.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
}

impl Server {
    /// Port 0 takes any that is free.
    pub fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    /// Where a browser finds the page.
    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// Serves until the process ends.
    pub fn run(self) -> io::Result<()> {
        self.listener.set_nonblocking(true)?;
        let router = Router::new().fallback(handle).with_state(self.address.port());
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(64)
            .build()?;
        runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await
        })
    }
}

async fn handle(State(port): State<u16>, request: Request) -> Response {
    if !is_own(request.headers(), port) {
        return refusal(
            StatusCode::FORBIDDEN,
            "the explorer answers only its own page, at its own address",
        );
    }
    let name = request.uri().path().strip_prefix('/').unwrap_or("?");
    let file =
        FILES.iter().find(|(file, _)| *file == if name.is_empty() { "index.html" } else { name });
    match (request.method(), file) {
        (&Method::POST, _) if name == "api" => answer(request).await,
        (&Method::GET | &Method::HEAD, Some((name, text))) => {
            let kind = match name.rsplit('.').next() {
                Some("html") => "text/html; charset=utf-8",
                Some("css") => "text/css; charset=utf-8",
                Some("svg") => "image/svg+xml",
                _ => "text/javascript; charset=utf-8",
            };
            reply(StatusCode::OK, kind, (*text).into())
        }
        _ => refusal(StatusCode::NOT_FOUND, "there is nothing at this address"),
    }
}

/// Another site can reach loopback through the browser, by a request or by a name that it points
/// here. The first shows in Origin, and the second in Host.
fn is_own(headers: &HeaderMap, port: u16) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else {
        return false;
    };
    let (name, given) = host.rsplit_once(':').unwrap_or((host, "80"));
    ["127.0.0.1", "localhost"].contains(&name)
        && given.parse() == Ok(port)
        && headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
}

async fn answer(request: Request) -> Response {
    let body = match tokio::time::timeout(
        PATIENCE,
        to_bytes(request.into_body(), MAX_REQUEST_BYTES),
    )
    .await
    {
        Ok(Ok(body)) => body,
        Ok(Err(_)) => {
            let message = format!("the explorer takes at most {MAX_REQUEST_BYTES} bytes");
            return refusal(StatusCode::PAYLOAD_TOO_LARGE, &message);
        }
        Err(_) => return refusal(StatusCode::REQUEST_TIMEOUT, "the request never arrived whole"),
    };
    // This future is dropped if the page gives up on its request, and the work then stops too.
    let wanted = Arc::new(());
    let (witness, start) = (Arc::downgrade(&wanted), Instant::now());
    let work = tokio::task::spawn_blocking(move || {
        let is_stale = || witness.strong_count() == 0 || start.elapsed() > PATIENCE;
        respond(&body, &Execution::default().threads(Some(NonZeroUsize::MIN)).interrupt(&is_stale))
    });
    match work.await {
        Ok(Ok(answer)) => reply(StatusCode::OK, "application/json", answer),
        Ok(Err(Error::Interrupted)) => {
            refusal(StatusCode::SERVICE_UNAVAILABLE, "this took too long; try a lower depth")
        }
        Ok(Err(error)) => refusal(StatusCode::BAD_REQUEST, &error.to_string()),
        Err(_) => refusal(StatusCode::INTERNAL_SERVER_ERROR, "the explorer failed at this request"),
    }
}

fn refusal(status: StatusCode, message: &str) -> Response {
    reply(status, "application/json", serde_json::json!({ "error": message }).to_string())
}

fn reply(status: StatusCode, kind: &'static str, body: String) -> Response {
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (status, headers, body).into_response()
}
