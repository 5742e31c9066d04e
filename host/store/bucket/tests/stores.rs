use super::server::{MODIFIED, MockReply, MockServer, refusal, reply};
use super::support::{TAG, client, object, read, s3, says};

#[test]
fn a_web_address_is_requested_as_it_was_typed_and_shown_without_secrets() {
    let server = MockServer::start(|request| match request.target() {
        "/moved" => reply(302, "Location: /a\r\n", b""),
        _ => request.part(&object(), TAG),
    });
    let (client, path) = (client(&[]), "/a%2Fb//c%20%C3%BC+=.npy");
    let address = format!("{}{path}?sig=hush%2F#end", server.url.replace("//", "//me:hush%40@"));
    assert_eq!(read(&client, &address, 5..50).0.unwrap(), object()[5..50]);
    assert_eq!(server.last().target(), format!("{path}?sig=hush%2F"));
    assert_eq!(server.last().header("authorization"), Some("Basic bWU6aHVzaEA="));
    let info = client.stat(&address).unwrap().unwrap();
    assert_eq!(info.url, format!("{}{path}", server.url));
    assert!(!format!("{info:?}").contains("hush"));
    let unsigned = client.stat(&info.url).unwrap().unwrap();
    assert_eq!(client.blob(&info).identity(), client.blob(&unsigned).identity());
    assert_eq!(read(&client, &format!("{}/moved", server.url), 5..50).0.unwrap(), object()[5..50]);
}

#[test]
fn a_server_without_ranges_or_listings_is_named_as_such() {
    let server = MockServer::start(|request| match request.target() {
        _ if request.text.starts_with("PROPFIND") => reply(405, "", b""),
        "/empty" => reply(200, "", b""),
        "/one" => reply(200, "", b"1"),
        _ => reply(200, "", &object()),
    });
    let (client, at) = (client(&[]), |path| format!("{}/{path}", server.url));
    says(client.stat(&at("a")).unwrap_err(), &["ignores requests for a range", "download"]);
    says(client.list(&at(""), false).unwrap_err(), &["does not list", "each file"]);
    assert_eq!(client.stat(&at("empty")).unwrap().unwrap().len, 0);
    assert_eq!(read(&client, &at("one"), 0..1).0.unwrap(), &b"1"[..]);
}

#[test]
fn a_webdav_server_is_listed_a_folder_at_a_time() {
    let server = MockServer::start(|request| {
        let names = if request.target() == "/d" {
            &["d/", "d/p%201.npy", "d/q.npy", "d/p2/"][..]
        } else {
            &["d/p2/", "d/p2/x.npy"]
        };
        let entries = String::from_iter(names.iter().map(|name| {
            let kind = if name.ends_with('/') { "<collection/>" } else { "" };
            format!("<response><href>/{name}</href><propstat><prop><getlastmodified>Wed, 01 Jan 2025 00:00:00 GMT</getlastmodified><getcontentlength>9</getcontentlength><resourcetype>{kind}</resourcetype></prop><status>HTTP/1.1 200 OK</status></propstat></response>")
        }));
        reply(207, "", format!("<multistatus>{entries}</multistatus>").as_bytes())
    });
    let at = |path| format!("{}/d/{path}", server.url);
    assert_eq!(client(&[]).list(&at("p"), false).unwrap().folders, [at("p2/")]);
    let found = client(&[]).list(&at("p"), true).unwrap().objects;
    assert_eq!(
        Vec::from_iter(found.into_iter().map(|it| it.url)),
        [at("p%201.npy"), at("p2/x.npy")]
    );
}

/// A page of a listing, as S3 and Google write it.
fn page(keys: &[(&str, usize)], rest: &str) -> MockReply {
    let entries = String::from_iter(keys.iter().map(|(key, size)| {
        format!("<Contents><Key>{key}</Key><Size>{size}</Size><LastModified>2025-01-01T00:00:00.123Z</LastModified><ETag>&quot;one&quot;</ETag></Contents>")
    }));
    reply(200, "", format!("<ListBucketResult>{entries}{rest}</ListBucketResult>").as_bytes())
}

#[test]
fn each_cloud_lists_and_reads_keys_with_odd_letters() {
    const KEY: &str = "d/a %41#?ü.npy";
    let server = MockServer::start(|request| match request.target() {
        target if target.contains("restype=container") => {
            let blobs = format!(
                "<Blob><Name>{KEY}</Name><Properties><Last-Modified>Wed, 01 Jan 2025 00:00:00 GMT</Last-Modified><Etag>one</Etag><Content-Length>1000</Content-Length><Content-Type>x</Content-Type></Properties></Blob><BlobPrefix><Name>d/e/</Name></BlobPrefix>"
            );
            reply(
                200,
                "",
                format!(
                    "<EnumerationResults><Blobs>{blobs}</Blobs><NextMarker/></EnumerationResults>"
                )
                .as_bytes(),
            )
        }
        target if target.contains("continuation-token=2") => {
            page(&[], "<CommonPrefixes><Prefix>d/e/</Prefix></CommonPrefixes>")
        }
        target if target.contains("list-type") => {
            page(&[("d/", 0), (KEY, 1000)], "<NextContinuationToken>2</NextContinuationToken>")
        }
        _ => request.part(&object(), &format!("{TAG}{MODIFIED}")),
    });
    let endpoint = ("endpoint_url", server.url.as_str());
    let azure = || client(&[endpoint, ("account_name", "me"), ("sas_token", "sig=hush")]);
    for (root, client, credential) in [
        ("s3a://b", s3(&server.url), "Credential=hush-key/"),
        ("gs://b", client(&[endpoint, ("token", "hush")]), "Bearer hush"),
        ("az://b", azure(), "sig=hush"),
        ("abfss://b@me.dfs.core.windows.net", azure(), "sig=hush"),
    ] {
        let (listing, address) =
            (client.list(&format!("{root}/d/"), false).unwrap(), format!("{root}/{KEY}"));
        assert_eq!(listing.folders, [format!("{root}/d/e/")]);
        let [listed] = &listing.objects[..] else { panic!("{listing:?}") };
        assert_eq!((&listed.url, listed.len), (&address, 1000));
        let found = client.stat(&address).unwrap().unwrap();
        assert_eq!(client.blob(listed).identity(), client.blob(&found).identity());
        assert_eq!(read(&client, &address, 990..1000).0.unwrap(), object()[990..]);
        let request = server.last();
        let path =
            percent_encoding::percent_decode_str(request.target().split('?').next().unwrap());
        assert_eq!(path.decode_utf8().unwrap(), format!("/b/{KEY}"));
        assert!(request.text.contains(credential) && request.header("if-match") == Some("\"one\""));
    }
    assert!(s3(&server.url).list_some("s3://b/d/", 0).unwrap().is_none());
    assert!(s3(&server.url).list_some("s3://b/d/", 1).unwrap().is_some());
}

#[test]
fn a_wrong_region_is_corrected_once_or_else_named() {
    let server = MockServer::start(|request| match request.target() {
        "/b/a" if request.text.contains("/eu-north-9/s3/") => {
            request.part(&object(), &format!("{TAG}{MODIFIED}"))
        }
        "/b/a" => reply(400, "", b"<Error><Region>eu-north-9</Region></Error>"),
        _ => reply(301, "x-amz-bucket-region: ap-south-9\r\n", b""),
    });
    assert_eq!(read(&s3(&server.url), "s3://b/a", 0..9).0.unwrap(), object()[..9]);
    assert_eq!(server.count(), 3);
    says(s3(&server.url).stat("s3://far/a").unwrap_err(), &["s3://far/a: ", "is in ap-south-9"]);
}

#[test]
fn wrong_options_and_addresses_are_named_without_their_values() {
    let server = MockServer::start(|_| refusal(403, "AccessDenied"));
    let with_user = server.url.replace("//", "//me:hush@");
    for (address, option, words) in [
        ("s3://b/a", ("sekret", "hush"), "\"sekret\" is no option"),
        ("s3://b/a", ("timeout", "hush"), "\"timeout\" must be"),
        ("s3://b/a", ("unsigned_payload", "hush"), "the value of unsigned_payload"),
        ("s3://b/a", ("endpoint_url", &with_user), "no user"),
        ("s3://b/a", ("secret", "hush"), "AccessKeyId"),
        (
            "gs://b/a",
            ("service_account", "{\"private_key\": \"hush\"}"),
            "the value of service_account",
        ),
        ("gs://b/a", ("service_account_key", "\"hush\""), "no client can be made"),
        ("az://b@me.blob.core.windows.net/a", ("account_key", "hush!"), "no client can be made"),
        ("s3://me:hush/@b/a", ("timeout", "1"), "s3://b/a: has credentials"),
        ("s3://b//a", ("timeout", "1"), "doubled slash"),
        ("s3:///a", ("timeout", "1"), "names no bucket"),
        (&server.url.replace("//", "//me:hush/@"), ("timeout", "1"), "no valid address"),
    ] {
        let client = client(&[("endpoint_url", &server.url), ("anon", "True"), option]);
        says(client.stat(address).unwrap_err(), &[words]);
    }
    assert_eq!(server.count(), 0);
}
