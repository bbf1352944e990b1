# The gpud wire protocol, version 2. These comments are its specification.
#
# A client and a daemon must speak the same version. So that a mismatch can be reported, the preface,
# the frame header and `goodbye` are the same in every version. Integers outside messages are
# little-endian, and so are tensor elements.
#
# Preface
#   A client opens a connection with 32 bytes:
#      0  "GPUD"
#      4  UInt16  protocol version
#      6  UInt16  flags: bit 0 asks for TLS, bit 1 for users' kernels, and the rest are zero
#      8  24 bytes: a device id such as "cuda:0", a backend's name or "auto", padded with NULs. All NULs
#         ask for a control connection, which reports and compiles, and computes nothing.
#
# Keys
#   With bit 0, a TLS 1.3 handshake follows, and the client then repeats its preface inside it.
#   There are no certificates or tickets. A key is text; the pre-shared key is the SHA-256 of
#   "gpud secret 1 " and that text, and its identity is the first 16 bytes, in lower-case hex, of the
#   SHA-256 of "gpud identity 1 " and the text. The mode is psk_dhe_ke, and the suites are
#   TLS_AES_128_GCM_SHA256 and TLS_CHACHA20_POLY1305_SHA256.
#
# Owners
#   A client's owner is its key, else its user on the daemon's machine, else its address. Limits,
#   cached weights and the sessions that `listUsage` shows are the owner's.
#
# Users' kernels
#   With bit 1, a device connection is refused as `denied` unless its owner may send kernels, and is
#   otherwise served by a worker of that owner's alone. With bit 0 too, the key's identity follows
#   the first preface, in the clear, so that the worker can be chosen before the handshake.
#
# Frames
#   Everything after that, in both directions, is a frame:
#      0  UInt32  message size: a multiple of 8, at most 1 MiB
#      4  UInt32  payload size: at most 1 MiB
#      8  UInt64  sequence: 1 for a side's first numbered frame of the session, then 2, 3, ...
#     16  UInt64  acknowledged: the last of the peer's frames that this side is done with
#     24  the message, unpacked, with its segment table: a Request from the client, a Reply from
#         the daemon
#         the payload: raw tensor bytes
#   Messages that are marked "unnumbered" below have sequence 0 and no payload. They belong to one
#   connection, and pass a closed window. So does a frame with no message, which only acknowledges;
#   the daemon sends one every second as a heartbeat while the client sends or waits.
#
# Flow control
#   A side starts a numbered frame only while less than 4 MiB of its numbered frames, headers
#   included, are unacknowledged, and keeps each until it is. It acknowledges at the latest when it
#   is done with 256 KiB, or with a quarter of `maxOps`, and it keeps reading while it waits to write.
#
# Conversation
#   The client's first message is `hello`, of at most 4 KiB. The daemon's first is `welcome`,
#   `declined` or `goodbye`. Bytes that break any rule above end the session with `goodbye`.
#
# Resuming
#   A connection that ends with neither `close` nor `goodbye` leaves its session paused for a grace
#   period. The client connects to the welcome's device as the same owner, and names the session in
#   its hello. After the welcome, each side sends again the numbered frames that follow the other's
#   `received`, so none is handled twice.

@0xd6c1f3a85b7e9c42;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("gpud::wire");

struct Request {
  union {
    hello @0 :Hello;  # Unnumbered.

    batch @1 :Data;
    # Device connections only. A list of at most 4,096 commands (see "Commands"), run in order.

    listDevices @2 :Void;
    # Control connections only. Answered by `devices` once start-up has settled.

    compile @3 :Compile;
    # Control connections only. Answered by a `build` for each kernel, and then by one `result`.

    listUsage @4 :Void;
    # Control connections only. Answered by `usage`.

    cancel @5 :UInt64;
    # Unnumbered. In the batches up to this sequence number, what is left of each `apply`, `runKernel`
    # and `replay`, and of each command with a ticket, fails as `cancelled`. The others still run.

    close @6 :Void;
    # Unnumbered. The client's last message, which ends the session at once.
  }
}

struct Reply {
  union {
    welcome @0 :Welcome;  # Unnumbered.

    goodbye @1 :Error;
    # Unnumbered. The daemon's last message: why it refuses or ends the session.

    result @2 :Result;
    devices @3 :DeviceList;
    build @4 :Build;
    usage @5 :List(DeviceUsage);

    draining @6 :Void;
    # Unnumbered. The daemon is stopping, and will end the session once it is idle, or soon anyway.

    declined @7 :Declined;
    # Unnumbered. Instead of a welcome, and the daemon's last message: see `crowdingBelow`.

    profile @8 :ProfilePart;
    kernel @9 :DefinedKernel;
  }
}

struct Greeting {
  protocol @0 :UInt16;  # As in the preface.
  software @1 :Text;    # The sender's release, for messages.

  features @2 :UInt64;
  # One bit for each optional extension that the sender understands. None is defined.
}

struct Hello {
  greeting @0 :Greeting;
  session @1 :Text;     # To resume one: the token from its welcome.
  received @2 :UInt64;  # The last of that session's frames that arrived whole.

  crowdingBelow @3 :UInt64 = 0xffffffffffffffff;
  # A new session on a device is declined unless the device's crowding is below this, so 0 only asks.
  # Clients that choose a daemon at the same moment thus do not all take the same one.
}

struct Declined {
  kind @0 :Device.Kind;  # Of the device that the preface asked for.

  crowding @1 :UInt64;
  # Less is better. It is the device's sessions, 2 more if it had work for half of the last second,
  # and 2 more for each of 1/2, 1/4, ... 1/64 that its share of free memory is below.
}

struct Welcome {
  greeting @0 :Greeting;
  device @1 :Device;    # The session's device. Absent on a control connection.
  session @2 :Text;     # A secret token. Empty if the session cannot be resumed.
  received @3 :UInt64;  # As in the hello.

  maxFrame @4 :UInt64;    # Bytes of message and payload together; at least 64 KiB.
  maxOps @5 :UInt64;      # Commands in unacknowledged batches; at least 16.
  maxBuffers @6 :UInt64;

  cachesWeights @7 :Bool;  # If not, every `load` misses.
}

# Commands
#   A client sends thousands in a millisecond, so they are not structs, whose pointers would cost more
#   than launching their kernels. They are a run of 64-bit words. A number, an enum, a Bool (0 or 1)
#   or a Float64 is one word. A list, written [item] below, is its length and then its items. A
#   choice is the number of one of its alternatives, and then that one's fields.
#
#   The client picks buffer ids, program ids and tickets, so it never waits to learn one. All belong
#   to the session. A command that fails does not end the session. The bytes it was to write, and
#   everything computed from them, report its error to `read` until they are overwritten.
#
#   A command is a choice of:
#    0 allocate: buffer, size
#        Creates an untyped buffer that reads as zeros. The id is not in use.
#    1 release: buffer
#    2 write: buffer, offset, size
#        Stores the next `size` bytes of the frame's payload. A batch's writes use up its payload.
#    3 apply: op, [input tensor], output tensor, [attribute]
#        Computes the op with that number in ops.def, from at most 8 inputs and 8 attributes. Inputs
#        may overlap the output; the output may not overlap itself.
#    4 read: ticket, buffer, offset, size
#        Answered by one or more results, whose payloads are the bytes in order.
#    5 sync: ticket
#        Answered when every earlier command has finished, with the first error since the previous
#        sync that no read has reported.
#    6 define: program, [statement]
#        Appends at most 256 statements to a program, which the first such command creates. A
#        session's programs hold at most 65,536 statements.
#    7 replay: program, [argument tensor]
#        Runs a program's ops on at most 256 arguments. If they do not fit the arguments, none runs,
#        and the tensors that they were to write report why.
#    8 forget: program
#    9 setFusion: Bool
#        Whether a result that its own batch frees may go unstored. True at first.
#   10 count: ticket, Counter
#        Answered by one result, whose payload is a UInt64.
#   11 setTiming: Bool
#        Whether each kernel is waited for, and timed by the device's clock. False at first.
#   12 verify: ticket, op, DType
#        Runs small cases of an op on inputs of one dtype, and compares them with the reference.
#        Answered by one result, whose error is `wrongResult` if the device got one wrong. The daemon
#        then falls back to the portable kernel, or withdraws the op until it passes again.
#   13 load: ticket, weight
#        Fills the range from the owner's cache. Answered by one result. If its error is
#        `unavailable`, the cache lacks those bytes, and the client writes them.
#   14 store: weight
#        Copies the range to the owner's cache, if it has that hash and there is room.
#   15 reserve: ticket, program, [argument tensor], Bool
#        Plans a replay and takes the memory that it needs, which the session keeps while the program
#        lives. Answered by one result at once, with no wait for the device. If that is an error,
#        nothing has changed: no op has run, and no tensor reports the error. If not, and the Bool is
#        true, the replay follows.
#   16 setProfiling: ProfileDetail
#        What is noted from now on; `none` at first. Any other also discards what was noted before.
#   17 takeProfile: ticket
#        Answered by one or more `profile` parts, with what was noted and not yet taken,
#        oldest first. If it fails, a result with the error ends the answer.
#   18 writeCompressed: buffer, offset, size, compressed size
#        As `write`, of at most 256 KiB. The payload's next bytes are an LZ4 block that holds them.
#   19 defineKernel: ticket, kernel, size, name size, entry size
#        Only where the preface asked for users' kernels. The next `size` bytes of the payload are a
#        file's name, the name of a kernel in it (empty for its only one), and then its source, of at
#        most 512 KiB. The id is higher than any before it, and a session holds at most 1,024 kernels.
#        Answered by `kernel`, or by a result with the error and the compiler's log.
#   20 runKernel: kernel, threads of a group along x, y and z, local bytes, [input tensor]
#        The inputs are the grid's threads along x, y and z, as Int64, and then one for each of the
#        kernel's parameters. A group's 0 is chosen to divide the grid; otherwise the grid is rounded
#        up to whole groups. Tensors that may be written are also read. They overlap neither
#        themselves nor, in part, each other.
#   21 forgetKernel: kernel
#
#   A tensor is a choice of a view or, for an input or an argument, a number:
#    0 view: buffer, DType, offset, [extent, stride]
#        Element (i, j, ...) lies at byte offset + (i * stride 0 + j * stride 1 + ...) * the dtype's
#        size. There are at most 32 axes, and a stride may be zero or negative. The offset is a
#        multiple of the dtype's size; for blocks, of the largest of 16, 4, 2 and 1 that divides that.
#    1 Bool
#    2 Int64
#    3 Float64
#
#   An attribute is: key, [Int64], Float64
#        The key is its position in attributes.def. It has at most 32 integers; a `dtype` is one DType
#        number. The Float64 is for an attribute that is a real number, if there are no integers.
#
#   A weight is: buffer, offset, size, low word of the hash, high word
#        The hash is XXH3's 128 bits, with no seed, of the range's bytes.
#
#   A statement of a program stands for a tensor. It names earlier ones by their position.
#   It is a choice of:
#    0 argument
#        The replay's next argument.
#    1 fixed: tensor
#    2 view: source statement, ViewKind, [value], [place, scalar statement]
#        The value at each such place is replaced by that integer. It must be an extent or a bound.
#    3 apply: op, [input statement], [output statement], [attribute]
#        There is at most one output. With none, the result is a new tensor of the op's shape.
#    4 runKernel: as the command, with [input statement]
#        It stands for its first input.

enum ViewKind {
  reshape @0;     # The values are a shape, with at most one -1. This copies if it must.
  permute @1;     # The axes.
  broadcast @2;   # A shape.
  slice @3;       # An axis, and Python's start, stop and step.
  expandDims @4;  # An axis.
  squeeze @5;     # An axis.
}

enum Counter {
  launches @0;       # Kernels that the session has run.
  compilations @1;   # Kernels that the worker has compiled, and not found on disk.
  cachedKernels @2;  # In the worker's memory.
  cachedPlans @3;
  memory @4;         # Bytes that the worker holds of its device.

  # These two count only while the session's timing is on.
  deviceNanoseconds @5;   # In the session's kernels.
  compileNanoseconds @6;  # In compiling or loading them, their first launch included.

  freeMemory @7;
  # Bytes that the session could allocate now: the device's `memoryFree`, or what is left of its
  # owner's limit if that is less.

  plansBuilt @8;   # By this session.
  hostWaits @9;    # Times that this session made the daemon's host wait for the device.
  recordings @10;  # Times that this session's launches were recorded, as in a CUDA graph.
}

enum ProfileDetail {
  none @0;
  spans @1;     # When the daemon was at work for the session, which slows nothing.
  launches @2;  # Also each launch, timed by the device's clock.
}

struct ProfilePart {
  ticket @0 :UInt64;
  last @1 :Bool;               # No more parts follow for this ticket.
  launches @2 :List(Launch);   # At most 65,536 in all of a ticket's parts.

  # The launches that the daemon had no room to note, and their time. Zero except in the last part.
  omittedLaunches @3 :UInt64;
  omittedSeconds @4 :Float64;

  clock @5 :Float64;  # When this was sent. Times are seconds of the daemon's steady clock.

  spans @6 :List(Span);
  # While the session had commands to run, and no unread answers held it up. Only in the last part.
  # There are at most 16,384, and the last of those takes in any more.

  struct Span {
    begin @0 :Float64;
    end @1 :Float64;
  }

  struct Launch {
    ops @0 :List(Source);  # Those that it computes, in whole or in part.
    kernel @1 :Text;       # For people.
    shape @2 :List(Int64);  # Of the work: at most 9 extents, since a product has its depth too.
    tensors @3 :List(Operand);
    seconds @4 :Float64;   # By the device's clock.
    isRecorded @5 :Bool;   # It is one of a plan's recorded launches.
    noted @6 :Float64;     # When the daemon knew that it had ended, with those launched together.

    # The least that its result takes.
    operations @7 :Float64;  # A product's term counts as two.
    bytes @8 :Float64;       # Of its operands, each once.
    arithmetic @9 :DType;    # A matmul in this dtype is the most that the device could do.

    mainOp @10 :UInt16;  # The one of `ops` that is most of its work, if there is any.
  }

  struct Source {
    op @0 :UInt16;       # 65535 stands for any user's kernel.
    command @1 :UInt64;  # Counted from 1 in the session. A replay's ops share its number.
  }

  struct Operand {
    dtype @0 :DType;
    shape @1 :List(Int64);  # At most 9 extents.
    isOutput @2 :Bool;
  }
}

struct DefinedKernel {
  ticket @0 :UInt64;
  name @1 :Text;
  log @2 :Text;                    # The compiler's warnings.
  parameters @3 :List(Parameter);  # At most 32.

  # Each of these three has a number for x, y and z.
  fixedGroup @4 :List(Int64);  # Threads, or 0 where the source leaves that open.
  maxGroup @5 :List(Int64);    # Threads.
  maxGroups @6 :List(Int64);   # In a grid.

  maxGroupSize @7 :Int64;
  maxTensorBytes @8 :UInt64;
  needsLocalBytes @9 :Bool;
  maxLocalBytes @10 :UInt64;

  struct Parameter {
    name @0 :Text;  # Empty if the compiler does not tell.
    isTensor @1 :Bool;
    isWritten @2 :Bool;
    dtype @3 :DType;
    takesAnyDtype @4 :Bool;  # Only a tensor may.
    leastBytes @5 :UInt64;   # Of a tensor.
  }
}

struct Result {
  ticket @0 :UInt64;
  last @1 :Bool;    # No more results follow for this ticket.
  error @2 :Error;  # Absent on success.
}

enum DType {
  f32 @0;
  f16 @1;
  bf16 @2;
  f64 @3;
  i32 @4;
  i64 @5;
  i8 @6;
  u8 @7;
  bool @8;  # One byte; anything but 0 is true.

  # An element of these is a block of values, as in GGUF files. protocol/tensor/dtype.hpp has their sizes.
  q40 @9;
  q50 @10;
  q51 @11;
  q80 @12;
  q4k @13;
  q5k @14;
  q6k @15;
  q41 @16;
  q2k @17;
  q3k @18;
  tq10 @19;
  tq20 @20;
  iq1s @21;
  iq1m @22;
  iq2xxs @23;
  iq2xs @24;
  iq2s @25;
  iq3xxs @26;
  iq3s @27;
  iq4nl @28;
  iq4xs @29;
  mxfp4 @30;
  nvfp4 @31;
  q10 @32;
  q20 @33;

  i16 @34;
  u16 @35;
  u32 @36;
  u64 @37;
}

struct Error {
  kind @0 :Kind;     # A reader treats one it does not know as `internal`.
  message @1 :Text;  # Names the command that failed, and the cause.

  enum Kind {
    # Classed by what the caller can do next.
    invalid @0;      # Fix the request.
    unsupported @1;  # Use another device or dtype.
    outOfMemory @2;  # Free memory, or ask for less.
    unavailable @3;  # Retry later.
    timeout @4;      # The peer made no progress in time; reconnect.
    stateLost @5;    # The session's buffers are gone; reconnect and upload again.
    protocol @6;     # The two sides do not understand each other.
    internal @7;     # A fault in gpud or a driver.
    wrongResult @8;  # Only from `verify`: the device does not agree with the reference.
    denied @9;       # Get a key, or a right for this one.
    cancelled @10;   # The client cancelled the work that was to produce it.
  }
}

struct Device {
  id @0 :Text;  # "cuda:0"
  name @1 :Text;
  vendor @2 :Text;
  driver @3 :Text;
  kind @4 :Kind;
  state @5 :State;
  reason @6 :Text;  # Why the device is not ready.
  memory @7 :UInt64;
  maxAllocation @8 :UInt64;

  dtypes @9 :UInt64;
  # Bit n is set if the device computes with DType n. Every device stores and copies i64.

  lacksF64Transcendentals @10 :Bool;  # exp, log, pow and the like are refused in f64.

  isTuning @11 :Bool;  # Its kernels are being timed, so later sessions may get faster ones.
  kernels @12 :Text;   # For people: those that tuning chose. In a welcome, the session's.
  note @13 :Text;      # Why it is slower than it could be.

  physicalId @14 :Text;
  # In a listing: "cpu", or "gpu0", "gpu1", ..., which the entries for one card share.

  # Limits of a kernel, or 0 where there is none.
  maxGroupSize @15 :UInt64;  # Threads.
  localMemory @16 :UInt64;   # Bytes that a group shares.
  maxBinding @17 :UInt64;    # Bytes of one operand; longer ones are cut.

  # Bits 0 to 4 stand for f16, bf16, f64, i64 and matrix units.
  advertised @18 :UInt64;  # What the driver claims.
  verified @19 :UInt64;    # What gave right results here.

  withdrawn @20 :List(Withdrawal);

  struct Withdrawal {
    # An op that gave wrong results for inputs of a dtype, and is refused.
    op @0 :UInt16;
    dtype @1 :DType;
  }

  enum Kind {
    gpu @0;
    integratedGpu @1;
    cpu @2;       # The CPU backend.
    software @3;  # A GPU API implemented on the CPU.
  }

  enum State {
    starting @0;
    ready @1;
    failed @2;
  }
}

struct DeviceList {
  devices @0 :List(Device);
  unavailable @1 :List(Unavailable);
  advice @2 :List(Advice);

  struct Unavailable {
    backend @0 :Text;
    driver @1 :Text;  # Empty when the reason holds for the whole backend.
    reason @2 :Text;
  }

  struct Advice {
    # About something that is missing, or slower than it could be.
    subject @0 :Text;  # A backend or a device id.
    cause @1 :Text;
    command @2 :Text;  # For a shell on the daemon's machine. Empty if there is nothing to run.
  }
}

struct DeviceUsage {
  # As of the last second.

  id @0 :Text;
  state @1 :Device.State;
  memory @2 :UInt64;        # Bytes that the device has.
  memoryInUse @3 :UInt64;   # By its sessions.
  load @4 :Float64;         # The share of the time that it had work.
  queuedOps @5 :UInt64;
  restarts @6 :UInt64;      # Of its worker.
  sessionCount @7 :UInt64;
  sessions @8 :List(Session);  # The caller's, or all for the daemon's user and root. At most 128.

  memoryFree @9 :UInt64 = 0xffffffffffffffff;
  # What neither its sessions nor other programs hold. A reader takes at most memory - memoryInUse.

  # Bytes of tensors in that second.
  uploaded @10 :UInt64;
  downloaded @11 :UInt64;

  struct Session {
    number @0 :UInt64;  # As in the daemon's log.
    key @1 :Text;       # Its name. This and the cipher are empty without a key.
    cipher @2 :Text;
    peer @3 :Text;
    isConnected @4 :Bool;
    memory @5 :UInt64;
    queuedOps @6 :UInt64;
    seconds @7 :Float64;  # Since it opened.
    owner @8 :Text;       # For people, as "key pi" or "user 1000".
    op @9 :Text;        # The last that it began, unless it has been idle for that second.
  }
}

struct Compile {
  device @0 :Text;

  union {
    file :group {
      # In the device's own language. Refused unless the daemon or the key allows kernels.
      name @1 :Text;    # For the log.
      source @2 :Data;  # At most 512 KiB.
    }

    call @3 :Data;
    # A list of one command, an `apply`, for gpud's own kernels. Its buffer ids mean nothing.
  }
}

struct Build {
  succeeded @0 :Bool;
  format @1 :Text;       # Of the code: "ptx", "spirv" (as text) or "binary".
  registers @2 :UInt32;  # The most that a thread uses, or 0 if the driver does not tell.
  source @3 :Data;       # Of one of gpud's own kernels.
  log @4 :Data;
  code @5 :Data;

  continues @6 :Bool;
  # The next `build` holds more of these three. One request's add up to at most 16 MiB.
}
