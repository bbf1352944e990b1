@0xd6c1f3a85b7e9c42;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("gpud::wire");
struct Request {
  union {
    hello @0 :Hello;
    batch @1 :Data;
    listDevices @2 :Void;
    compile @3 :Compile;
    listUsage @4 :Void;
    cancel @5 :UInt64;
    close @6 :Void;
  }
}
struct Reply {
  union {
    welcome @0 :Welcome;
    goodbye @1 :Error;
    result @2 :Result;
    devices @3 :DeviceList;
    build @4 :Build;
    usage @5 :List(DeviceUsage);
    draining @6 :Void;
    declined @7 :Declined;
    profile @8 :ProfilePart;
    kernel @9 :DefinedKernel;
  }
}
struct Greeting {
  protocol @0 :UInt16;
  software @1 :Text;
  features @2 :UInt64;
}
struct Hello {
  greeting @0 :Greeting;
  session @1 :Text;
  received @2 :UInt64;
  crowdingBelow @3 :UInt64 = 0xffffffffffffffff;
}
struct Declined {
  kind @0 :Device.Kind;
  crowding @1 :UInt64;
}
struct Welcome {
  greeting @0 :Greeting;
  device @1 :Device;
  session @2 :Text;
  received @3 :UInt64;
  maxFrame @4 :UInt64;
  maxOps @5 :UInt64;
  maxBuffers @6 :UInt64;
  cachesWeights @7 :Bool;
}
enum ViewKind {
  reshape @0;
  permute @1;
  broadcast @2;
  slice @3;
  expandDims @4;
  squeeze @5;
}
enum Counter {
  launches @0;
  compilations @1;
  cachedKernels @2;
  cachedPlans @3;
  memory @4;
  deviceNanoseconds @5;
  compileNanoseconds @6;
  freeMemory @7;
  plansBuilt @8;
  hostWaits @9;
  recordings @10;
}
enum ProfileDetail {
  none @0;
  spans @1;
  launches @2;
}
struct ProfilePart {
  ticket @0 :UInt64;
  last @1 :Bool;
  launches @2 :List(Launch);
  omittedLaunches @3 :UInt64;
  omittedSeconds @4 :Float64;
  clock @5 :Float64;
  spans @6 :List(Span);
  struct Span {
    begin @0 :Float64;
    end @1 :Float64;
  }
  struct Launch {
    ops @0 :List(Source);
    kernel @1 :Text;
    shape @2 :List(Int64);
    tensors @3 :List(Operand);
    seconds @4 :Float64;
    isRecorded @5 :Bool;
    noted @6 :Float64;
    operations @7 :Float64;
    bytes @8 :Float64;
    arithmetic @9 :DType;
    mainOp @10 :UInt16;
  }
  struct Source {
    op @0 :UInt16;
    command @1 :UInt64;
  }
  struct Operand {
    dtype @0 :DType;
    shape @1 :List(Int64);
    isOutput @2 :Bool;
  }
}
struct DefinedKernel {
  ticket @0 :UInt64;
  name @1 :Text;
  log @2 :Text;
  parameters @3 :List(Parameter);
  fixedGroup @4 :List(Int64);
  maxGroup @5 :List(Int64);
  maxGroups @6 :List(Int64);
  maxGroupSize @7 :Int64;
  maxTensorBytes @8 :UInt64;
  needsLocalBytes @9 :Bool;
  maxLocalBytes @10 :UInt64;
  struct Parameter {
    name @0 :Text;
    isTensor @1 :Bool;
    isWritten @2 :Bool;
    dtype @3 :DType;
    takesAnyDtype @4 :Bool;
    leastBytes @5 :UInt64;
  }
}
struct Result {
  ticket @0 :UInt64;
  last @1 :Bool;
  error @2 :Error;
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
  bool @8;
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
  kind @0 :Kind;
  message @1 :Text;
  enum Kind {
    invalid @0;
    unsupported @1;
    outOfMemory @2;
    unavailable @3;
    timeout @4;
    stateLost @5;
    protocol @6;
    internal @7;
    wrongResult @8;
    denied @9;
    cancelled @10;
  }
}
struct Device {
  id @0 :Text;
  name @1 :Text;
  vendor @2 :Text;
  driver @3 :Text;
  kind @4 :Kind;
  state @5 :State;
  reason @6 :Text;
  memory @7 :UInt64;
  maxAllocation @8 :UInt64;
  dtypes @9 :UInt64;
  lacksF64Transcendentals @10 :Bool;
  isTuning @11 :Bool;
  kernels @12 :Text;
  note @13 :Text;
  physicalId @14 :Text;
  maxGroupSize @15 :UInt64;
  localMemory @16 :UInt64;
  maxBinding @17 :UInt64;
  advertised @18 :UInt64;
  verified @19 :UInt64;
  withdrawn @20 :List(Withdrawal);
  struct Withdrawal {
    op @0 :UInt16;
    dtype @1 :DType;
  }
  enum Kind {
    gpu @0;
    integratedGpu @1;
    cpu @2;
    software @3;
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
    driver @1 :Text;
    reason @2 :Text;
  }
  struct Advice {
    subject @0 :Text;
    cause @1 :Text;
    command @2 :Text;
  }
}
struct DeviceUsage {
  id @0 :Text;
  state @1 :Device.State;
  memory @2 :UInt64;
  memoryInUse @3 :UInt64;
  load @4 :Float64;
  queuedOps @5 :UInt64;
  restarts @6 :UInt64;
  sessionCount @7 :UInt64;
  sessions @8 :List(Session);
  memoryFree @9 :UInt64 = 0xffffffffffffffff;
  uploaded @10 :UInt64;
  downloaded @11 :UInt64;
  struct Session {
    number @0 :UInt64;
    key @1 :Text;
    cipher @2 :Text;
    peer @3 :Text;
    isConnected @4 :Bool;
    memory @5 :UInt64;
    queuedOps @6 :UInt64;
    seconds @7 :Float64;
    owner @8 :Text;
    op @9 :Text;
  }
}
struct Compile {
  device @0 :Text;
  union {
    file :group {
      name @1 :Text;
      source @2 :Data;
    }
    call @3 :Data;
  }
}
struct Build {
  succeeded @0 :Bool;
  format @1 :Text;
  registers @2 :UInt32;
  source @3 :Data;
  log @4 :Data;
  code @5 :Data;
  continues @6 :Bool;
}
