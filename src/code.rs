//! The codes of errors and warnings. Their texts are promised to users, and `docs/diagnostics.md` explains each.

use std::fmt;

macro_rules! codes {
    ($($family:ident $prefix:literal { $($code:ident $name:literal,)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Family { $($family),* }

        #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
        pub enum Code {
            $($($code,)*)*
            /// Takes a `yield` out of the expression around it. It is never shown.
            #[default]
            Suspended,
        }

        impl Code {
            pub const ALL: &[Self] = &[$($(Self::$code,)*)*];

            pub fn family(self) -> Family {
                match self {
                    $($(Self::$code)|* => Family::$family,)*
                    Self::Suspended => Family::Limit,
                }
            }

            /// `family::name`.
            pub fn text(self) -> &'static str {
                match self {
                    $($(Self::$code => concat!($prefix, "::", $name),)*)*
                    Self::Suspended => "",
                }
            }
        }
    };
}

codes! {
    Syntax "syntax" {
        SyntaxArgument "argument", SyntaxBracket "bracket", SyntaxCharacter "character", SyntaxEscape "escape",
        SyntaxIndent "indent", SyntaxNumber "number", SyntaxParameter "parameter", SyntaxPipeline "pipeline",
        SyntaxScope "scope", SyntaxTarget "target", SyntaxUnclosed "unclosed", SyntaxUnexpected "unexpected",
        SyntaxUnsupported "unsupported",
    }
    Name "name" {
        NameAttribute "attribute", NameCommand "command", NameImport "import", NameKeyword "keyword",
        NameModule "module", NameUnassigned "unassigned", NameUndefined "undefined",
    }
    Type "type" {
        TypeAnnotation "annotation", TypeArgument "argument", TypeArguments "arguments", TypeAttribute "attribute",
        TypeCall "call", TypeCast "cast", TypeClass "class", TypeDevice "device", TypeDtype "dtype", TypeFormat "format",
        TypeImmutable "immutable", TypeIndex "index", TypeIterate "iterate", TypeKey "key", TypeLength "length",
        TypeOperands "operands", TypeRaise "raise", TypeResult "result",
    }
    Shape "shape" {
        ShapeAnnotation "annotation", ShapeAssert "assert", ShapeAttention "attention", ShapeAxis "axis",
        ShapeBroadcast "broadcast", ShapeChannels "channels", ShapeChoice "choice", ShapeCross "cross",
        ShapeEinops "einops", ShapeEinsum "einsum", ShapeEmpty "empty", ShapeGroups "groups", ShapeIndex "index",
        ShapeJoin "join", ShapeLayer "layer", ShapeMask "mask", ShapeMatmul "matmul", ShapePad "pad",
        ShapePermutation "permutation", ShapeRagged "ragged", ShapeRank "rank", ShapeRepeat "repeat",
        ShapeReshape "reshape", ShapeRow "row", ShapeSingle "single", ShapeSize "size", ShapeSolve "solve",
        ShapeSplit "split", ShapeSquare "square", ShapeSqueeze "squeeze", ShapeTarget "target", ShapeUnpack "unpack",
        ShapeView "view", ShapeVmap "vmap", ShapeWindow "window",
    }
    Value "value" {
        ValueArgument "argument", ValueAssert "assert", ValueChanged "changed", ValueClass "class",
        ValueDivision "division", ValueEmpty "empty", ValueEncoding "encoding", ValueExhausted "exhausted",
        ValueExit "exit", ValueFormat "format", ValueGenerator "generator", ValueGradient "gradient",
        ValueIndex "index", ValueKey "key",
        ValueLength "length", ValueMatrix "matrix", ValueMissing "missing", ValueNan "nan",
        ValueNumber "number",
        ValueOverflow "overflow", ValuePattern "pattern", ValueRaised "raised", ValueReadOnly "read_only",
        ValueStep "step", ValueUnpack "unpack",
    }
    File "file" {
        FileAmbiguous "ambiguous", FileCell "cell", FileColumn "column", FileDamaged "damaged",
        FileDeclaredShape "declared_shape", FileDtype "dtype", FileEmpty "empty", FileEncoding "encoding",
        FileFormat "format", FileMissing "missing", FileParameters "parameters", FileRagged "ragged", FileRead "read",
        FileTotals "totals", FileUnsupported "unsupported", FileVersion "version", FileWrite "write",
    }
    Limit "limit" {
        LimitAliases "aliases", LimitDepth "depth", LimitGenerator "generator", LimitInterrupted "interrupted",
        LimitMemory "memory", LimitNesting "nesting", LimitPattern "pattern", LimitRank "rank",
        LimitRecursion "recursion", LimitSize "size", LimitSource "source",
    }
    Lint "lint" {
        LintAxisMismatch "axis_mismatch", LintEinsumLabel "einsum_label", LintEmptyMean "empty_mean",
        LintIndexMovesAxis "index_moves_axis", LintLostAxis "lost_axis", LintMixedSamples "mixed_samples",
        LintOuterBroadcast "outer_broadcast", LintScramble "scramble", LintUnitAxis "unit_axis",
        LintMaskGrows "mask_grows", LintBatchAsSequence "batch_as_sequence", LintSoftmaxAxis "softmax_axis",
        LintDoubleSoftmax "double_softmax", LintUnregistered "unregistered", LintKeptGraph "kept_graph",
    }
    Check "check" {
        CheckSkipped "skipped",
    }
}

impl Code {
    pub fn from_text(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.text() == text)
    }

    /// Without its family.
    pub fn name(self) -> &'static str {
        self.text().rsplit(':').next().unwrap_or_default()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.text())
    }
}

#[cfg(test)]
mod tests {
    use super::Code;

    #[test]
    fn the_manual_has_exactly_these_codes() {
        let rows = include_str!("../docs/diagnostics.md").lines().filter_map(|line| line.strip_prefix("| `"));
        let mut documented: Vec<_> = rows.filter_map(|row| row.split('`').next()).collect();
        let mut defined: Vec<_> = Code::ALL.iter().map(|code| code.text()).collect();
        documented.sort_unstable();
        defined.sort_unstable();
        assert_eq!(documented, defined);
    }
}
