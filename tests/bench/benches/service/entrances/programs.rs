//! Callers that are programs of their own. Each stays up between passes, so its start is not timed.

use std::{
    cell::RefCell,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use actorpool_proto::v1::{ForkJoinRequest, ForkJoinResponse};
use prost::Message;
use tempfile::TempDir;

use super::{
    entrance::{Pass, pass},
    json::{from_json, to_json},
    rig::{Handle, Rig, Served},
};

/// It answers lines with lines.
struct Program {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _files: TempDir,
}

impl Program {
    fn start(command: &mut Command, files: TempDir) -> Self {
        command.current_dir(&files).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        Self { child, input, output: BufReader::with_capacity(1 << 16, output), _files: files }
    }

    fn converse(&mut self, text: &str, lines: usize) -> String {
        let mut answer = String::new();
        std::thread::scope(|scope| {
            scope.spawn(|| self.input.write_all(text.as_bytes()).unwrap());
            (0..lines).for_each(|_| assert!(self.output.read_line(&mut answer).unwrap() > 0));
        });
        answer
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// `actorpoolctl batch`, between two pipes.
pub(super) fn ctl<'a>(rig: &Rig, served: &'a Served) -> Option<Pass<'a>> {
    let (case, files) = (served.case, TempDir::new().unwrap());
    let mut command = Command::new(std::env::var_os("ACTORPOOLCTL")?);
    command.args(["--server", &rig.plain.address.to_string(), "batch", case.name(), "-"]);
    if let Some(context) = &case.context {
        let text = to_json(&context.type_name, &context.bytes);
        std::fs::write(files.path().join("context.json"), text).unwrap();
        command.args(["--context", "context.json"]);
    }
    let mut program = Program::start(&mut command, files);

    let items = case.inputs.len();
    let lines: String = case.inputs.iter().map(|it| to_json(&case.input_type, it) + "\n").collect();
    let expected = program.converse(&lines, items);
    let decode = |line| from_json(&case.output_type, &serde_json::from_str(line).unwrap());
    assert!(expected.lines().map(decode).eq(served.outputs.iter().cloned()));
    Some(pass(RefCell::new(program), async move |program| {
        assert!(program.borrow_mut().converse(&lines, items) == expected);
        items
    }))
}

pub(super) fn python<'a>(rig: &Rig, served: &'a Served) -> Option<Pass<'a>> {
    let (case, files) = (served.case, TempDir::new().unwrap());
    let mut command = Command::new(std::env::var_os("PYTHON")?);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../callers/bench/entrance.py"));
    command.args([&rig.plain.address.to_string(), &case.input_type, &case.output_type]);
    if let Handle::Actor(actor) = &served.plain {
        command.args(["--actor", actor.name()]);
    }
    let (worker, context_id) = (case.name().into(), served.context_id.clone());
    let items = case.inputs.clone();
    let request = ForkJoinRequest { worker, items, context_id, ..Default::default() };
    let response = ForkJoinResponse { results: served.outputs.clone(), ..Default::default() };
    let write = |name, bytes: &[u8]| std::fs::write(files.path().join(name), bytes).unwrap();
    write("types.binpb", actorpool_proto::DESCRIPTORS);
    write("request.binpb", &request.encode_to_vec());
    write("response.binpb", &response.encode_to_vec());
    Some(pass(RefCell::new(Program::start(&mut command, files)), async |program| {
        program.borrow_mut().converse("\n", 1).trim().parse().unwrap()
    }))
}
