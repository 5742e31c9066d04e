//! A web server on the loopback address, which answers as a test tells it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

pub const MODIFIED: &str = "Last-Modified: Wed, 01 Jan 2025 00:00:00 GMT\r\n";

/// The head of a request.
#[derive(Clone)]
pub struct MockRequest {
    /// How many came before it.
    pub number: usize,
    pub text: String,
}

impl MockRequest {
    pub fn target(&self) -> &str {
        self.text.split(' ').nth(1).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The part of an object that it asks for.
    pub fn part(&self, object: &[u8], headers: &str) -> MockReply {
        let (first, last) =
            self.header("range").unwrap()["bytes=".len()..].split_once('-').unwrap();
        let (first, last, len) = (first.parse().unwrap(), last.parse().unwrap(), object.len());
        let headers = format!("{headers}Content-Range: bytes {first}-{last}/{len}\r\n");
        object.get(first..=last).map_or(reply(416, "", b""), |part| reply(206, &headers, part))
    }
}

pub enum MockReply {
    Whole(Vec<u8>),
    /// These bytes, and then it hangs up.
    Cut(Vec<u8>),
    /// These bytes, and then nothing until the client hangs up.
    Stalled(Vec<u8>),
}

impl MockReply {
    pub fn without_last(self, count: usize) -> Vec<u8> {
        let (Self::Whole(bytes) | Self::Cut(bytes) | Self::Stalled(bytes)) = self;
        bytes[..bytes.len() - count].to_vec()
    }
}

pub fn reply(status: u16, headers: &str, body: &[u8]) -> MockReply {
    let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
    MockReply::Whole([head.as_bytes(), body].concat())
}

pub fn refusal(status: u16, code: &str) -> MockReply {
    reply(status, "", format!("<Error><Code>{code}</Code></Error>").as_bytes())
}

#[derive(Default)]
pub struct MockServer {
    pub url: String,
    pub requests: Mutex<Vec<MockRequest>>,
    pub opened: AtomicUsize,
    pub closed: AtomicUsize,
}

impl MockServer {
    pub fn start(answer: impl Fn(&MockRequest) -> MockReply + Send + Sync + 'static) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (server, answer) = (Arc::new(Self { url, ..Self::default() }), Arc::new(answer));
        let own = Arc::clone(&server);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, answer) = (Arc::clone(&own), Arc::clone(&answer));
                server.opened.fetch_add(1, Relaxed);
                std::thread::spawn(move || {
                    server.serve(&stream, &*answer);
                    server.closed.fetch_add(1, Relaxed);
                });
            }
        });
        server
    }

    fn serve(
        &self,
        mut stream: &TcpStream,
        answer: &dyn Fn(&MockRequest) -> MockReply,
    ) -> Option<()> {
        let mut reader = BufReader::new(stream);
        loop {
            let mut text = String::new();
            while !text.ends_with("\r\n\r\n") {
                reader.read_line(&mut text).ok().filter(|&count| count > 0)?;
            }
            let mut requests = self.requests.lock();
            let request = MockRequest { number: requests.len(), text };
            requests.push(request.clone());
            drop(requests);
            let len = request.header("content-length").map_or(0, |len| len.parse().unwrap());
            reader.read_exact(&mut vec![0; len]).ok()?;
            match answer(&request) {
                MockReply::Whole(bytes) => stream.write_all(&bytes).ok()?,
                MockReply::Cut(bytes) => return stream.write_all(&bytes).ok(),
                MockReply::Stalled(bytes) => {
                    stream.write_all(&bytes).ok()?;
                    return reader.read(&mut [0]).ok().map(drop);
                }
            }
        }
    }

    pub fn last(&self) -> MockRequest {
        self.requests.lock().last().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.requests.lock().len()
    }
}
