@0xd6c1f3a85b7e9c42;
using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("gpud::wire");
struct Request {
  union {
    hello @0 :Hello;
    batch @1 :List(Command);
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
struct Command {
  union {
    allocate :group {
      buffer @0 :UInt64;
      size @1 :UInt64;
    }
    release :group {
      buffer @2 :UInt64;
    }
    write :group {
      buffer @3 :UInt64;
      offset @4 :UInt64;
      size @5 :UInt64;
    }
    apply :group {
      op @6 :UInt16;
      inputs @7 :List(Tensor);
      output @8 :Tensor;
      attributes @9 :List(Attribute);
    }
    read :group {
      ticket @10 :UInt64;
      buffer @11 :UInt64;
      offset @12 :UInt64;
      size @13 :UInt64;
    }
    sync :group {
      ticket @14 :UInt64;
    }
    define :group {
      program @15 :UInt64;
      nodes @16 :List(Node);
    }
    replay :group {
      program @17 :UInt64;
      arguments @18 :List(Tensor);
    }
    forget :group {
      program @19 :UInt64;
    }
    setFusion @20 :Bool;
    count :group {
      ticket @21 :UInt64;
      counter @22 :Counter;
    }
    setTiming @23 :Bool;
    verify :group {
      ticket @24 :UInt64;
      op @25 :UInt16;
      dtype @26 :DType;
    }
    load :group {
      ticket @27 :UInt64;
      weight @28 :Weight;
    }
    store @29 :Weight;
  }
}
struct Weight {
  buffer @0 :UInt64;
  offset @1 :UInt64;
  size @2 :UInt64;
  hashLow @3 :UInt64;
  hashHigh @4 :UInt64;
}
enum Counter {
  launches @0;
  compilations @1;
  cachedKernels @2;
  cachedPlans @3;
  memory @4;
  deviceNanoseconds @5;
  compileNanoseconds @6;
}
struct Node {
  union {
    argument @0 :Void;
    fixed @1 :Tensor;
    view :group {
      source @2 :UInt32;
      kind @3 :ViewKind;
      values @4 :List(Int64);
    }
    apply :group {
      op @5 :UInt16;
      inputs @6 :List(UInt32);
      attributes @7 :List(Attribute);
      hasOutput @8 :Bool;
      output @9 :UInt32;
    }
  }
  enum ViewKind {
    reshape @0;
    permute @1;
    broadcast @2;
    slice @3;
    expandDims @4;
    squeeze @5;
  }
}
struct Result {
  ticket @0 :UInt64;
  last @1 :Bool;
  error @2 :Error;
}
struct Tensor {
  buffer @0 :UInt64;
  dtype @1 :DType;
  offset @2 :UInt64;
  shape @3 :List(Int64);
  strides @4 :List(Int64);
  scalar :union {
    none @5 :Void;
    boolean @6 :Bool;
    integer @7 :Int64;
    real @8 :Float64;
  }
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
}
struct Attribute {
  key @0 :UInt16;
  values @1 :List(Int64);
  real @2 :Float64;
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
  struct Session {
    number @0 :UInt64;
    key @1 :Text;
    cipher @2 :Text;
    peer @3 :Text;
    isConnected @4 :Bool;
    memory @5 :UInt64;
    queuedOps @6 :UInt64;
    seconds @7 :Float64;
  }
}
struct Compile {
  device @0 :Text;
  union {
    file :group {
      name @1 :Text;
      source @2 :Data;
    }
    call @3 :Command;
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
