//! The classes that are built into tsr. Code asks for one by this enum, never by its name.

macro_rules! natives {
    ($($variant:ident $name:literal $(: $($base:ident),+)?;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum Native { $($variant),* }

        impl Native {
            /// Each comes after its bases.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// With its module, unless that is `builtins`.
            pub fn full_name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// Empty for those that derive from `object` alone.
            pub fn bases(self) -> &'static [Self] {
                match self { $(Self::$variant => &[$($(Self::$base),+)?]),* }
            }
        }
    };
}

natives! {
    Object "object";
    Type "type";
    NoneType "NoneType";
    Ellipsis "ellipsis";
    NotImplemented "NotImplementedType";
    Int "int";
    Bool "bool": Int;
    Float "float";
    Complex "complex";
    Str "str";
    Bytes "bytes";
    Tuple "tuple";
    List "list";
    Dict "dict";
    Set "set";
    FrozenSet "frozenset";
    Range "range";
    Slice "slice";
    DictKeys "dict_keys";
    DictValues "dict_values";
    DictItems "dict_items";
    Iterator "iterator";
    Zip "zip": Iterator;
    Enumerate "enumerate": Iterator;
    Map "map": Iterator;
    Filter "filter": Iterator;
    Generator "generator";
    Function "function";
    BuiltinFunction "builtin_function_or_method";
    Method "method";
    MethodDescriptor "method_descriptor";
    SlotDescriptor "member_descriptor";
    Property "property";
    StaticMethod "staticmethod";
    ClassMethod "classmethod";
    Super "super";
    Module "module";
    Code "code";
    Cell "cell";
    Traceback "traceback";
    Handle "handle";

    NdArray "numpy.ndarray";
    DType "numpy.dtype";
    Ufunc "numpy.ufunc": BuiltinFunction;
    RandomGenerator "numpy.random.Generator";
    Generic "numpy.generic";
    Number "numpy.number": Generic;
    Integer "numpy.integer": Number;
    SignedInteger "numpy.signedinteger": Integer;
    UnsignedInteger "numpy.unsignedinteger": Integer;
    Inexact "numpy.inexact": Number;
    Floating "numpy.floating": Inexact;
    ComplexFloating "numpy.complexfloating": Inexact;
    NumPyBool "numpy.bool": Generic;
    Int8 "numpy.int8": SignedInteger;
    Int16 "numpy.int16": SignedInteger;
    Int32 "numpy.int32": SignedInteger;
    Int64 "numpy.int64": SignedInteger;
    UInt8 "numpy.uint8": UnsignedInteger;
    UInt16 "numpy.uint16": UnsignedInteger;
    UInt32 "numpy.uint32": UnsignedInteger;
    UInt64 "numpy.uint64": UnsignedInteger;
    Float16 "numpy.float16": Floating;
    BFloat16 "numpy.bfloat16": Floating;
    Float32 "numpy.float32": Floating;
    Float64 "numpy.float64": Floating, Float;
    Complex64 "numpy.complex64": ComplexFloating;
    Complex128 "numpy.complex128": ComplexFloating, Complex;

    TensorBase "torch.TensorBase";
    TorchDType "torch.dtype";
    Size "torch.Size": Tuple;

    BaseException "BaseException";
    GeneratorExit "GeneratorExit": BaseException;
    KeyboardInterrupt "KeyboardInterrupt": BaseException;
    SystemExit "SystemExit": BaseException;
    Exception "Exception": BaseException;
    ArithmeticError "ArithmeticError": Exception;
    FloatingPointError "FloatingPointError": ArithmeticError;
    OverflowError "OverflowError": ArithmeticError;
    ZeroDivisionError "ZeroDivisionError": ArithmeticError;
    AssertionError "AssertionError": Exception;
    AttributeError "AttributeError": Exception;
    BufferError "BufferError": Exception;
    EofError "EOFError": Exception;
    ImportError "ImportError": Exception;
    ModuleNotFoundError "ModuleNotFoundError": ImportError;
    LookupError "LookupError": Exception;
    IndexError "IndexError": LookupError;
    KeyError "KeyError": LookupError;
    MemoryError "MemoryError": Exception;
    NameError "NameError": Exception;
    UnboundLocalError "UnboundLocalError": NameError;
    OsError "OSError": Exception;
    BlockingIoError "BlockingIOError": OsError;
    ConnectionError "ConnectionError": OsError;
    BrokenPipeError "BrokenPipeError": ConnectionError;
    ConnectionRefusedError "ConnectionRefusedError": ConnectionError;
    ConnectionResetError "ConnectionResetError": ConnectionError;
    FileExistsError "FileExistsError": OsError;
    FileNotFoundError "FileNotFoundError": OsError;
    InterruptedError "InterruptedError": OsError;
    IsADirectoryError "IsADirectoryError": OsError;
    NotADirectoryError "NotADirectoryError": OsError;
    PermissionError "PermissionError": OsError;
    TimeoutError "TimeoutError": OsError;
    ReferenceError "ReferenceError": Exception;
    RuntimeError "RuntimeError": Exception;
    NotImplementedError "NotImplementedError": RuntimeError;
    RecursionError "RecursionError": RuntimeError;
    StopIteration "StopIteration": Exception;
    StopAsyncIteration "StopAsyncIteration": Exception;
    SyntaxError "SyntaxError": Exception;
    IndentationError "IndentationError": SyntaxError;
    SystemError "SystemError": Exception;
    TypeError "TypeError": Exception;
    ValueError "ValueError": Exception;
    UnicodeError "UnicodeError": ValueError;
    UnicodeDecodeError "UnicodeDecodeError": UnicodeError;
    UnicodeEncodeError "UnicodeEncodeError": UnicodeError;
    LinAlgError "numpy.linalg.LinAlgError": ValueError;
    Warning "Warning": Exception;
    BytesWarning "BytesWarning": Warning;
    DeprecationWarning "DeprecationWarning": Warning;
    FutureWarning "FutureWarning": Warning;
    ImportWarning "ImportWarning": Warning;
    PendingDeprecationWarning "PendingDeprecationWarning": Warning;
    ResourceWarning "ResourceWarning": Warning;
    RuntimeWarning "RuntimeWarning": Warning;
    SyntaxWarning "SyntaxWarning": Warning;
    UnicodeWarning "UnicodeWarning": Warning;
    UserWarning "UserWarning": Warning;
}

impl Native {
    pub fn module_and_name(self) -> (&'static str, &'static str) {
        self.full_name().rsplit_once('.').unwrap_or(("builtins", self.full_name()))
    }

    pub fn name(self) -> &'static str {
        self.module_and_name().1
    }

    pub fn derives_from(self, other: Self) -> bool {
        self == other || other == Self::Object || self.bases().iter().any(|base| base.derives_from(other))
    }

    pub fn is_exception(self) -> bool {
        self.derives_from(Self::BaseException)
    }
}
