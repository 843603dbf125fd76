use std::{fs, net::SocketAddr, time::Duration};

use rcgen::{CertificateParams, CertifiedKey, DistinguishedName, DnType, KeyPair, SanType};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::{TcpListener, TcpStream};

use crate::{Acceptor, Files, Peer, TlsListener, client::connect, files::crypto};

async fn is_served(address: SocketAddr, trusted: &CertifiedKey<KeyPair>) -> bool {
    let mut roots = RootCertStore::empty();
    roots.add(trusted.cert.der().clone()).unwrap();
    let config = ClientConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let uri = format!("http://{address}").parse().unwrap();
    // Less than a silent client is given.
    tokio::time::timeout(Duration::from_secs(8), connect(config.into(), &uri))
        .await
        .unwrap()
        .is_ok()
}

#[tokio::test]
async fn a_renewed_certificate_is_served_once_both_of_its_files_are_there() {
    let directory = tempfile::tempdir().unwrap();
    let files = Files { authorities: None, ..Files::mutual_in(directory.path()) };
    let [old, new] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let error = async || Acceptor::load(files.clone()).await.err().unwrap().to_string();
    assert!(error().await.contains("tls.crt"));
    fs::write(&files.chain, format!("\u{FEFF}{}", old.cert.pem().replace('\n', "\r\n"))).unwrap();
    fs::write(&files.key, new.signing_key.serialize_pem()).unwrap();
    assert!(error().await.contains("not a usable key"));

    fs::write(&files.key, old.signing_key.serialize_pem()).unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = tcp.local_addr().unwrap();
    let mut listener = TlsListener::new(tcp, Acceptor::load(files.clone()).await.unwrap());
    tokio::spawn(async move {
        loop {
            listener.accept().await;
        }
    });
    let _silent = TcpStream::connect(address).await.unwrap();

    fs::write(&files.chain, new.cert.pem()).unwrap();
    assert!(is_served(address, &old).await);
    fs::write(&files.key, new.signing_key.serialize_pem()).unwrap();
    assert!(is_served(address, &new).await && !is_served(address, &old).await);
}

#[test]
fn a_peer_is_its_common_name_or_else_its_uri_or_else_its_host() {
    let dns = || SanType::DnsName("backup.example".try_into().unwrap());
    let uri = || SanType::URI("spiffe://example/backup".try_into().unwrap());
    for (common_name, others, expected) in [
        (Some("backup"), vec![dns(), uri()], Some("backup")),
        (None, vec![dns(), uri()], Some("spiffe://example/backup")),
        (None, vec![dns()], Some("backup.example")),
        (None, vec![], None),
    ] {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name = DistinguishedName::new();
        if let Some(name) = common_name {
            parameters.distinguished_name.push(DnType::CommonName, name);
        }
        parameters.subject_alt_names = others;
        let certificate = parameters.self_signed(&KeyPair::generate().unwrap()).unwrap();
        assert_eq!(Peer::parse(certificate.der()).map(|peer| peer.name).as_deref(), expected);
    }
}
