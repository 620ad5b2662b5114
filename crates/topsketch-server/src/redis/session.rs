//! One client's state, and the running of its requests, several at a time, under the writers' lock.

use super::commands::{self, Command, Database, PendingEvents, Run};
use super::replies::{Outcome, Replies};
use super::request::{Limits, Parser, ProtocolError, Request};
use crate::config::Access;
use crate::error::Reason;
use crate::service::Service;
use crate::writer::Writer;

/// The lock is released after about a millisecond's work, or this many bytes of replies.
const MAX_WORK_PER_LOCK: u64 = 1 << 20;
const MAX_REPLY_BYTES_PER_LOCK: usize = 256 << 10;

const MAX_QUEUED_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Session {
    pub id: u64,
    pub access: Access,
    pub name: Option<Vec<u8>>,
    pub database: u8,
    pub transaction: Option<Transaction>,
    /// Each key's database, name and version.
    pub watched: Vec<(u8, Vec<u8>, Option<u64>)>,
    pub is_closing: bool,
}

#[derive(Default)]
pub struct Transaction {
    /// The queued requests, concatenated as they arrived.
    pub requests: Vec<u8>,
    pub count: usize,
    pub has_failed: bool,
}

/// What a command can use while its client holds the writers' lock.
pub struct Context<'a> {
    pub service: &'a Service,
    pub writer: &'a mut Writer,
    pub session: &'a mut Session,
    pub out: &'a mut Replies,
    pub adds: PendingEvents,
    pub now: i64,
    /// The most memory that the keys may use in all.
    cap: usize,
    /// The work of the request under way. For `EXEC`, this covers the whole transaction.
    pub work: u64,
    pub has_written: bool,
}

/// The result of running some requests under one lock.
pub struct Executed {
    /// The bytes of the requests that ran.
    pub taken: usize,
    pub has_written: bool,
    /// Whether the replies may depend on changes, by any client, that are not yet committed.
    pub awaits_commit: bool,
}

impl Session {
    pub fn new(id: u64, service: &Service) -> Self {
        Self { id, access: service.config.anonymous_access(), ..Self::default() }
    }

    /// Public charts are public only over HTTP, so here a client with no token can do nothing.
    #[inline]
    pub fn is_authenticated(&self) -> bool {
        self.access > Access::Public
    }

    pub fn bytes(&self) -> usize {
        self.transaction.as_ref().map_or(0, |transaction| transaction.requests.capacity())
    }

    /// Takes the writers' lock, and runs requests from `input` until it is time to release it.
    pub fn run_requests(
        &mut self,
        service: &Service,
        parser: &mut Parser,
        input: &[u8],
        out: &mut Replies,
    ) -> Executed {
        service.with_keys(|writer, now| {
            let (cap, adds) = (service.cap_on_keys(), PendingEvents::default());
            let mut context = Context {
                service,
                writer,
                session: self,
                out,
                adds,
                now,
                cap,
                work: 0,
                has_written: false,
            };
            let mut taken = 0;
            let ran = context.run(parser, input, &mut taken);
            context.flush_adds();
            if let Err(error) = ran {
                service.metrics.refuse(&Reason::Invalid.because(error));
                context.out.error(format!("ERR Protocol error: {error}"));
                context.session.is_closing = true;
            }
            Executed {
                taken,
                has_written: context.has_written,
                awaits_commit: context.writer.awaits_commit(),
            }
        })
    }
}

impl Context<'_> {
    fn run(
        &mut self,
        parser: &mut Parser,
        input: &[u8],
        taken: &mut usize,
    ) -> Result<(), ProtocolError> {
        let (mut work, mut commands, most_bytes) =
            (0, 0, self.out.bytes.len() + MAX_REPLY_BYTES_PER_LOCK);
        while work < MAX_WORK_PER_LOCK
            && self.out.bytes.len() < most_bytes
            && !self.session.is_closing
        {
            let limits = if self.session.is_authenticated() {
                Limits::USUAL
            } else {
                Limits::UNAUTHENTICATED
            };
            let Some(request) = parser.next(&input[*taken..], limits)? else { break };
            *taken += request.raw.len();
            self.work = 0;
            self.serve(&request);
            (work, commands) = (work + self.work, commands + 1);
        }
        self.service.metrics.commands.inc_by(commands);
        Ok(())
    }

    /// Runs a request, or queues it in a transaction.
    #[inline]
    pub fn serve(&mut self, request: &Request) {
        if request.words.len() == 0 {
            return;
        }
        let outcome = match self.admit(request) {
            Ok(Some(command)) => self.execute(command, request),
            Ok(None) => return self.out.simple("QUEUED"),
            Err(error) => {
                if let Some(transaction) = &mut self.session.transaction {
                    transaction.has_failed = true;
                }
                Err(error)
            }
        };
        if let Err(error) = outcome {
            self.flush_adds();
            self.out.error(error);
        }
    }

    /// The command to run now, unless it was queued.
    #[inline]
    fn admit(&mut self, request: &Request) -> Outcome<Option<&'static Command>> {
        let command = commands::find(request.words)?;
        if !self.session.is_authenticated() && !command.is_open {
            self.service.metrics.refuse(&Reason::Unauthorized.because("no AUTH"));
            return Err("NOAUTH Authentication required.".into());
        }
        if command.writes {
            if self.session.access < Access::Write {
                self.service
                    .metrics
                    .refuse(&Reason::Forbidden.because("a write with the read token"));
                return Err(format!(
                    "NOPERM the read token has no permissions to run the '{}' command",
                    command.name
                )
                .into());
            }
            self.writer.check_disk().inspect_err(|error| self.service.metrics.refuse(error))?;
        }
        let Some(transaction) = self.session.transaction.as_mut().filter(|_| !command.is_immediate)
        else {
            return Ok(Some(command));
        };
        if transaction.requests.len() + request.raw.len() > MAX_QUEUED_BYTES {
            return Err("ERR a transaction may hold at most 64 MiB of commands".into());
        }
        transaction.requests.extend_from_slice(request.raw);
        transaction.count += 1;
        Ok(None)
    }

    #[inline]
    fn execute(&mut self, command: &Command, request: &Request) -> Outcome {
        let arguments = request.words.skip(1);
        if !matches!(command.run, Run::Adding(_)) {
            self.flush_adds();
        }
        let run = match command.run {
            Run::Keys(run) => run,
            Run::Session(run) | Run::Adding(run) => return run(self, arguments),
        };
        let (index, before) = (self.session.database, self.writer.keys.version());
        let Writer { keys, dirty, .. } = self.writer;
        let mut database = Database {
            keys,
            dirty,
            index,
            now: self.now,
            cap: self.cap,
            work: Some(&mut self.work),
        };
        let outcome = run(&mut database, arguments, self.out);
        if self.writer.keys.version() != before {
            self.writer.journal_request(index, self.now, request.raw);
            self.has_written = true;
        }
        outcome
    }

    #[inline]
    pub fn flush_adds(&mut self) {
        if !self.adds.is_empty() {
            std::mem::take(&mut self.adds).deliver(self);
            self.cap = self.service.cap_on_keys();
        }
    }
}
