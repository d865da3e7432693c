//! The machine that the program takes itself to run on: its GPU, what `autocast` has switched on, and what is known of
//! its backward passes.

use super::Interp;
use super::observe::with_inputs;
use crate::error::{Result, error};
use crate::gradient::NanWatch;
use crate::kernels::DType;
use crate::object::Arg;
use crate::op::Op;
use crate::tensor::{Device, Tensor};
use crate::value::Value;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// PyTorch keeps these lists by name too. The first are computed in the low precision, and the others in `f32`.
const LOW: &str = "matmul linear conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d einsum \
    scaled_dot_product_attention tensordot addmm addbmm baddbmm prelu";
const FULL: &str = "cross_entropy nll_loss mse_loss l1_loss smooth_l1_loss huber_loss kl_div \
    binary_cross_entropy_with_logits cdist prod";
const FULL_ON_A_GPU: &str = "softmax log_softmax sum cumsum cumprod logsumexp norm normalize cosine_similarity layer_norm \
    group_norm rms_norm interpolate square softplus exp expm1 log log10 log1p log2 pow power reciprocal rsqrt \
    acos asin cosh sinh tan erfinv";
const FULL_ON_THE_CPU: &str = "binary_cross_entropy trace inv avg_pool3d max_pool3d adaptive_avg_pool3d";

#[derive(Default)]
pub struct Machine {
    /// Whether the program has asked if there is a GPU.
    pub has_asked_for_gpu: Cell<bool>,
    /// The low precision, on the CPU and on a GPU, where `autocast` is on.
    pub autocast: Cell<[Option<DType>; 2]>,
    /// The weights that `autocast` has converted, by their ids and how often they had been written to.
    pub casts: RefCell<FxHashMap<(u64, u32), Tensor>>,
    /// How often gradients may have been computed where tsr could not follow.
    pub hidden_passes: Cell<usize>,
    pub nan: RefCell<Option<Rc<NanWatch>>>,
    /// Whether there is one, which is quicker to ask.
    pub is_watching_for_nan: Cell<bool>,
    pub count: super::memory::Count,
}

impl Machine {
    pub fn note_hidden_backward(&self) {
        self.hidden_passes.update(|passes| passes + 1);
    }

    /// As `note_hidden_backward`, where there has surely been one.
    pub fn note_unknown_backward(&self) {
        self.note_hidden_backward();
        self.count.note_doubt(|| "a backward pass starts from a value that is not known".into());
    }
}

fn is_listed(names: &str, op: &Op) -> bool {
    super::unsupported::lists(names, op.name)
}

impl Interp {
    /// The one that `--device` names.
    pub fn gpu(&self) -> Option<Device> {
        self.launch.device.filter(|device| device.is_gpu())
    }

    #[inline]
    pub fn autocasts(&self) -> bool {
        self.machine.autocast.get() != [None; 2]
    }

    /// The arguments in the precision that `autocast` gives an operation, if it changes any.
    #[cold]
    pub fn autocast(&self, op: &Op, args: &[Arg]) -> Result<Option<Vec<Arg>>> {
        let is_torch = |input: &&&Tensor| input.dialect.tensors_are_objects();
        let devices = with_inputs(args, |inputs| Vec::from_iter(inputs.iter().filter(is_torch).map(|x| x.device())));
        let is_on_gpu = match devices.iter().find(|device| device.is_gpu() || **device == Device::Cpu) {
            Some(_) => devices.iter().any(|device| device.is_gpu()),
            None => self.gpu().is_some(),
        };
        let Some(low) = self.machine.autocast.get()[usize::from(is_on_gpu)].filter(|_| !devices.is_empty()) else {
            return Ok(None);
        };
        // The parts of one of PyTorch's functions are not its users' operations.
        let is_whole = self.parts_of_composite.get().is_none();
        let dtype = match if is_on_gpu { FULL_ON_A_GPU } else { FULL_ON_THE_CPU } {
            _ if is_listed(LOW, op) => low,
            further if is_whole && (is_listed(FULL, op) || is_listed(further, op)) => DType::F32,
            _ if is_listed("binary_cross_entropy", op) => {
                let error =
                    error!(Code::TypeDtype, "`binary_cross_entropy` and `BCELoss` are refused under `autocast`");
                return Err(error.help("leave out the sigmoid, and use `BCEWithLogitsLoss`"));
            }
            _ => return Ok(None),
        };
        let cast = |arg: &Arg| match &arg.value {
            Value::Tensor(x) if x.dtype.is_float() && x.dtype != DType::F64 && x.dtype != dtype => {
                Ok(Arg { value: self.cast_by_autocast(x, dtype, dtype == low)?.into(), ..*arg })
            }
            _ => Ok(arg.clone()),
        };
        args.iter().map(cast).collect::<Result<_>>().map(Some)
    }

    /// A weight that is being trained is lowered once for each `autocast` block.
    fn cast_by_autocast(&self, x: &Tensor, dtype: DType, is_lowered: bool) -> Result<Tensor> {
        let key = (is_lowered && x.is_leaf() && crate::tensor::is_recording()).then(|| (x.id, x.writes().count));
        if let Some(known) = key.and_then(|key| self.machine.casts.borrow().get(&key).cloned()) {
            return Ok(known);
        }
        let cast = x.cast(dtype)?;
        cast.place_as(x);
        if is_lowered {
            cast.enter();
        }
        self.machine.casts.borrow_mut().extend(key.map(|key| (key, cast.clone())));
        Ok(cast)
    }
}
