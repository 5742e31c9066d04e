use std::io::ErrorKind;
use std::net::TcpListener;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use super::server::{MODIFIED, MockReply, MockRequest, MockServer, refusal, reply};
use super::support::{TAG, ask, client, object, read, s3, says};
use crate::store::patience::interruptible;
use crate::store::requests::store::StoreClient;

fn until(is_done: impl Fn() -> bool) {
    let mut waits = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
    assert!(waits.any(|_| is_done()));
}

#[test]
fn each_fault_is_retried_and_counted_and_no_byte_comes_twice() {
    let server = MockServer::start(|request| {
        let part = request.part(&object(), TAG);
        match request.number {
            1 => refusal(503, "SlowDown"),
            2 => reply(429, "Retry-After: 0\r\n", b""),
            3 => refusal(500, "InternalError"),
            4 => MockReply::Cut(part.without_last(700)),
            5 => MockReply::Stalled(Vec::new()),
            6 => MockReply::Cut(Vec::new()),
            7 => MockReply::Cut(part.without_last(500)),
            8 => MockReply::Stalled(part.without_last(300)),
            // A body that is whole by its length, and short by its range.
            9 => reply(
                206,
                &format!("{TAG}Content-Range: bytes 600-899/1000\r\n"),
                &object()[600..700],
            ),
            _ => part,
        }
    });
    let (bytes, traffic) =
        read(&client(&[("timeout", "2")]), &format!("{}/a", server.url), 100..900);
    assert_eq!(bytes.unwrap(), object()[100..900]);
    let counts =
        [&traffic.throttled, &traffic.server_errors, &traffic.timeouts, &traffic.cut_connections];
    assert_eq!(counts.map(|count| count.load(Relaxed)), [2, 1, 2, 4]);
    assert_eq!((traffic.requests.load(Relaxed), traffic.bytes.load(Relaxed)), (10, 800));
}

#[test]
fn finding_listing_and_writing_are_retried_too() {
    let server = MockServer::start(|request| match request.number {
        1 => request.part(&object(), &format!("{TAG}{MODIFIED}")),
        3 => MockReply::Cut(reply(200, "", b"<ListBucketResult/>").without_last(5)),
        4 => reply(200, "", b"<ListBucketResult/>"),
        6 => reply(200, TAG, b""),
        _ => refusal(500, "InternalError"),
    });
    let client = s3(&server.url);
    assert_eq!(client.stat("s3://b/a").unwrap().unwrap().len, 1000);
    assert!(client.list("s3://b/", true).unwrap().objects.is_empty());
    client.put("s3://b/a", object()).unwrap();
    assert_eq!(server.count(), 7);
}

#[test]
fn a_lasting_fault_is_given_up_with_its_cause() {
    let faults: [(fn() -> MockReply, _); 3] = [
        (|| refusal(500, "InternalError"), "500 InternalError"),
        (|| refusal(503, "SlowDown"), "fewer processes"),
        (|| MockReply::Stalled(Vec::new()), "raise \"timeout\""),
    ];
    for (fault, words) in faults {
        let server = MockServer::start(move |request| match request.header("if-match") {
            None => request.part(&object(), TAG),
            Some(_) => fault(),
        });
        let address = format!("{}/a?sig=hush", server.url);
        let info = client(&[]).stat(&address).unwrap().unwrap();
        let (_request, outcome) =
            ask(&client(&[("timeout", "100ms")]), &info, 0..9, &Arc::default());
        says(
            outcome.recv().unwrap().unwrap_err(),
            &[&format!("{}/a: ", server.url), words, "tries"],
        );
    }
}

#[test]
fn a_changed_object_is_an_error_however_it_shows() {
    type Later = fn(&MockRequest) -> MockReply;
    let cases: [(&str, Later, &str); 7] = [
        (TAG, |_| refusal(412, "PreconditionFailed"), "has changed"),
        (TAG, |it| it.part(&object(), "ETag: \"two\"\r\n"), "has changed"),
        ("ETag: W/\"one\"\r\n", |it| it.part(&object(), "ETag: W/\"two\"\r\n"), "has changed"),
        (MODIFIED, |it| it.part(&object(), &MODIFIED.replace(":00 ", ":01 ")), "has changed"),
        ("", |it| it.part(&object()[1..], ""), "has changed"),
        ("", |it| it.part(&object()[..5], ""), "has changed"),
        (TAG, |_| refusal(404, "NoSuchKey"), "has been deleted"),
    ];
    for (headers, later, words) in cases {
        let server =
            MockServer::start(
                move |it| if it.number == 0 { it.part(&object(), headers) } else { later(it) },
            );
        let (bytes, _) = read(&client(&[]), &format!("{}/a", server.url), 10..20);
        says(bytes.unwrap_err(), &[words, "open the dataset again"]);
        assert_eq!(server.last().header("if-match"), (headers == TAG).then_some("\"one\""));
        assert_eq!(server.count(), 2);
    }
}

#[test]
fn a_refusal_is_not_retried_and_shows_no_secret() {
    let server = MockServer::start(|request| match request.target() {
        "/gone/a" => refusal(404, "NoSuchBucket"),
        "/b/absent" => refusal(404, "NoSuchKey"),
        "/b/late" => refusal(400, "ExpiredToken"),
        _ => reply(
            403,
            "",
            format!("<Error><Code>AccessDenied</Code>{}</Error>", request.text).as_bytes(),
        ),
    });
    let (client, denied) = (s3(&server.url), Some(ErrorKind::PermissionDenied));
    assert!(client.stat("s3://b/absent").unwrap().is_none());
    let missing = client.stat("s3://gone/a").unwrap_err();
    assert_eq!(
        says(missing, &["s3://gone/a: there is no bucket \"gone\""]),
        Some(ErrorKind::NotFound)
    );
    assert_eq!(says(client.stat("s3://b/late").unwrap_err(), &["renew"]), denied);
    assert_eq!(
        says(client.stat("s3://b/a").unwrap_err(), &["s3://b/a: ", "403 AccessDenied"]),
        denied
    );
    assert!(server.last().text.contains("hush-token"));
    assert_eq!(says(client.list("s3://b/", false).unwrap_err(), &["may list"]), denied);
    assert_eq!(says(client.put("s3://b/a", object()).unwrap_err(), &["may write"]), denied);
    let signed = format!("{}/a?sig=hush", server.url.replace("//", "//me:hush@"));
    assert_eq!(says(client.stat(&signed).unwrap_err(), &["expired"]), denied);
    assert_eq!(server.count(), 7);
    assert!(!format!("{client:?}").contains("hush"));
}

#[test]
fn a_refused_connection_fails_an_opening_and_is_retried_later() {
    let server = MockServer::start(|request| request.part(&object(), TAG));
    let info = client(&[]).stat(&format!("{}/a", server.url)).unwrap().unwrap();
    // The near end of a connection keeps a port at which nobody listens.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let host = held.local_addr().unwrap().to_string();
    let client = client(&[("proxy_url", &format!("http://{host}")), ("timeout", "100ms")]);
    let error = s3(&format!("http://{host}")).stat("s3://b/a").unwrap_err();
    assert!(!error.to_string().contains("tries"));
    says(error, &["s3://b/a: cannot connect to", &host, "check the endpoint"]);
    let traffic = Arc::default();
    let (_request, outcome) = ask(&client, &info, 0..9, &traffic);
    says(outcome.recv().unwrap().unwrap_err(), &["tries"]);
    assert!(traffic.cut_connections.load(Relaxed) > 1);
}

#[test]
fn giving_up_a_wait_or_a_request_hangs_up_on_a_silent_server() {
    let server = MockServer::start(|request| match request.number {
        1 => request.part(&object(), TAG),
        _ => MockReply::Stalled(Vec::new()),
    });
    let (client, address, own) =
        (client(&[("timeout", "3600")]), format!("{}/a", server.url), Arc::clone(&server));
    says(
        interruptible(Arc::new(move || own.count() == 1), || client.stat(&address)).unwrap_err(),
        &["stopped"],
    );
    until(|| server.closed.load(Relaxed) == 1);
    let (request, outcome) =
        ask(&client, &client.stat(&address).unwrap().unwrap(), 0..9, &Arc::default());
    until(|| server.count() == 3);
    drop(request);
    assert!(outcome.recv().is_err());
    until(|| server.closed.load(Relaxed) == server.opened.load(Relaxed));
}

#[test]
fn many_requests_are_in_flight_at_once_and_keep_their_connections() {
    const MANY: usize = 128;
    let all = Barrier::new(MANY);
    let server = MockServer::start(move |request| {
        if request.number > 0 {
            all.wait();
        }
        request.part(&object(), TAG)
    });
    let client = client(&[("timeout", "60")]);
    let info = client.stat(&format!("{}/a", server.url)).unwrap().unwrap();
    for _ in 0..3 {
        let asked =
            Vec::from_iter((0..MANY).map(|at| ask(&client, &info, at..at + 9, &Arc::default())));
        for (at, (_request, outcome)) in asked.into_iter().enumerate() {
            assert_eq!(outcome.recv().unwrap().unwrap(), object()[at..at + 9]);
        }
    }
    // A request may start just before a connection is back in the pool.
    assert!(server.opened.load(Relaxed) < 2 * MANY);
}
