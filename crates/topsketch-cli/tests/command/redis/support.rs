//! A server with a Redis port, and a client that shows replies as they come.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use crate::service::support::{Server, connect};
use crate::support::Folder;

pub struct Redis {
    pub server: Server,
    pub address: String,
}

impl Redis {
    pub fn start(folder: &Folder, options: &str) -> Self {
        Self::of(Server::start(folder, &format!("--redis 127.0.0.1:0 {options}")))
    }

    pub fn of(server: Server) -> Self {
        let address =
            server.process.error_line().strip_prefix("listening on redis://").unwrap().into();
        Self { server, address }
    }

    pub fn in_memory(options: &str) -> Self {
        Self::start(&Folder::new(), &format!("--in-memory {options}"))
    }

    pub fn client(&self) -> Client {
        Client(BufReader::new(connect(&self.address, "")))
    }
}

pub struct Client(pub BufReader<TcpStream>);

pub fn frame(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let bulk = |word: &[u8]| [format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat();
    format!("*{}\r\n", words.len())
        .bytes()
        .chain(words.iter().flat_map(|word| bulk(word.as_ref())))
        .collect()
}

impl Client {
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    /// One whole reply, or nothing if the connection has ended.
    pub fn read(&mut self) -> Vec<u8> {
        let mut reply = Vec::new();
        _ = self.0.read_until(b'\n', &mut reply);
        let size =
            String::from_utf8_lossy(reply.get(1..).unwrap_or_default()).trim().parse::<usize>();
        match (reply.first(), size) {
            (Some(b'$' | b'='), Ok(len)) => {
                _ = (&mut self.0).take(len as u64 + 2).read_to_end(&mut reply).unwrap()
            }
            (Some(b'*'), Ok(len)) => (0..len).for_each(|_| reply.extend(self.read())),
            (Some(b'%'), Ok(len)) => (0..2 * len).for_each(|_| reply.extend(self.read())),
            _ => {}
        }
        reply
    }

    /// The next reply, with blanks for its line ends.
    pub fn shown(&mut self) -> String {
        String::from_utf8_lossy(&self.read()).replace("\r\n", " ").trim_end().into()
    }

    pub fn call(&mut self, words: &[impl AsRef<[u8]>]) -> Vec<u8> {
        self.write(frame(words));
        self.read()
    }

    /// Sends an inline command.
    pub fn ask(&mut self, line: &str) -> String {
        self.write(format!("{line}\r\n"));
        self.shown()
    }

    /// Each line is `command => reply`. A reply that ends with `…` is only how it starts.
    #[track_caller]
    pub fn check(&mut self, script: &str) {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (command, expected) = line.split_once(" => ").unwrap();
            let reply = self.ask(command);
            let matches = expected
                .strip_suffix('…')
                .map_or(reply == expected, |start| reply.starts_with(start));
            assert!(matches, "{line}\nbut the reply is {reply}");
        }
    }

    pub fn dump(&mut self, key: &str) -> Vec<u8> {
        let reply = self.call(&["DUMP", key]);
        reply[reply.iter().position(|&byte| byte == b'\n').unwrap() + 1..reply.len() - 2].into()
    }

    pub fn restore(&mut self, key: &str, payload: &[u8]) {
        assert_eq!(self.call(&[b"RESTORE", key.as_bytes(), b"0", payload, b"REPLACE"]), b"+OK\r\n");
    }
}
