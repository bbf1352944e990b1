{ Usage: fpc square.pas && ./square [ADDRESS]
  A matrix times itself, from Free Pascal. Any language that calls C can do the same. }
program Square;

{$mode objfpc}{$H+}{$linklib c}

uses ctypes, SysUtils;

const
  GPUD_F32 = 0;

function gpud_last_error: PChar; cdecl; external 'gpud';
function gpud_connect(Address, Device: PChar; out Session: Pointer): cint32; cdecl; external 'gpud';
function gpud_upload(Session: Pointer; DType: cint32; Shape: pcint64; Rank: csize_t; Data: Pointer;
  Size: csize_t; out Tensor: Pointer): cint32; cdecl; external 'gpud';
function gpud_binary(Op: PChar; A, B: Pointer; out Tensor: Pointer): cint32; cdecl; external 'gpud';
function gpud_read(Tensor, Data: Pointer; Size: csize_t): cint32; cdecl; external 'gpud';
procedure gpud_tensor_free(Tensor: Pointer); cdecl; external 'gpud';
procedure gpud_session_free(Session: Pointer); cdecl; external 'gpud';

procedure Check(Status: cint32);
begin
  if Status <> 0 then
  begin
    WriteLn(StdErr, gpud_last_error);
    Halt(1);
  end;
end;

var
  Shape: array[0..1] of cint64 = (2, 2);
  Values: array[0..3] of Single = (1, 2, 3, 4);
  Address: string = 'local';
  Session, A, Product: Pointer;
begin
  if ParamCount > 0 then Address := ParamStr(1);
  Check(gpud_connect(PChar(Address), 'auto', Session));
  Check(gpud_upload(Session, GPUD_F32, @Shape, Length(Shape), @Values, SizeOf(Values), A));
  Check(gpud_binary('matmul', A, A, Product));
  Check(gpud_read(Product, @Values, SizeOf(Values)));
  WriteLn(Format('%g %g %g %g', [Values[0], Values[1], Values[2], Values[3]]));
  gpud_tensor_free(Product);
  gpud_tensor_free(A);
  gpud_session_free(Session);
end.
