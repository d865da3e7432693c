//! Where one of PyTorch's tensors lies. Nothing is computed there: a device only decides what may meet.

use super::Tensor;
use crate::error::{Result, Role, error};
use crate::op::{Class, Op};
use crate::shape::here;
use crate::syntax::ast::Node;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Device {
    #[default]
    Cpu,
    Cuda(u8),
    Mps,
    /// Of a tensor that is written as a type. It takes the device that it first meets.
    Open,
    /// It fits any other.
    Unknown,
}

#[derive(Clone, Copy, Default)]
pub struct Placement {
    pub device: Device,
    /// Where the tensor, or one that it comes from, was made or moved.
    site: Option<Node>,
}

impl Device {
    /// From PyTorch's name for it. One that tsr does not tell apart is unknown.
    pub fn named(name: &str) -> Self {
        match name.split_once(':').unwrap_or((name, "0")) {
            ("cpu", _) => Self::Cpu,
            ("cuda", index) => index.parse().map_or(Self::Unknown, Self::Cuda),
            ("mps", _) => Self::Mps,
            ("open", _) => Self::Open,
            _ => Self::Unknown,
        }
    }

    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Cuda(_) | Self::Mps)
    }

    fn is_settled(self) -> bool {
        !matches!(self, Self::Open | Self::Unknown)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
            Self::Mps => f.write_str("mps:0"),
            Self::Open => f.write_str("open"),
            Self::Unknown => f.write_str("unknown"),
        }
    }
}

impl Tensor {
    pub fn device(&self) -> Device {
        self.placement.get().device
    }

    /// For a tensor that the running operation has made.
    pub fn place(&self, device: Device) {
        self.placement.set(Placement { device, site: here() });
    }

    pub fn place_as(&self, other: &Self) {
        self.placement.set(other.placement.get());
    }

    /// Puts the result of an operation where its inputs are, and refuses inputs that lie apart.
    pub fn place_with(&self, op: &Op, inputs: &[&Self]) -> Result<()> {
        // A number on the CPU goes along with any tensor, and so does an index.
        let goes_along = |at: usize, input: &Self| {
            let is_light = (input.rank() == 0 && op.class != Class::Join) || (op.class == Class::Index && at > 0);
            !input.dialect.tensors_are_objects() || (is_light && input.device() == Device::Cpu)
        };
        let deciding = || inputs.iter().enumerate().filter(|(at, input)| !goes_along(*at, input)).map(|each| *each.1);
        let Some(first) = deciding().find(|input| input.device().is_settled()) else {
            let unknown = deciding().find(|input| input.device() == Device::Unknown);
            let any = || inputs.iter().copied().find(|input| input.dialect.tensors_are_objects());
            if let Some(model) = unknown.or(deciding().next()).or_else(any) {
                self.place_as(model);
            }
            return Ok(());
        };
        for other in deciding() {
            match other.device() {
                Device::Open => other.place_as(first),
                device if device.is_settled() && device != first.device() => return Err(apart(op, first, other)),
                _ => {}
            }
        }
        self.place_as(first);
        Ok(())
    }

    /// Refuses a tensor whose memory NumPy could not read.
    pub fn require_on_cpu(&self) -> Result<()> {
        if !self.device().is_gpu() {
            return Ok(());
        }
        let error = error!(Code::TypeDevice, "NumPy cannot read a tensor on {}", self.device());
        Err(with_placement(error.help("bring it back first, as in `.cpu().numpy()`"), self))
    }
}

fn apart(op: &Op, a: &Tensor, b: &Tensor) -> crate::error::Error {
    let error = error!(Code::TypeDevice, "`{}` needs one device, but got {} and {}", op.name, a.device(), b.device());
    let help = "move one with `.to(device)`, and keep the result; a model moves only its parameters and buffers";
    with_placement(with_placement(error.help(help), a), b)
}

fn with_placement(error: crate::error::Error, tensor: &Tensor) -> crate::error::Error {
    let Placement { device, site } = tensor.placement.get();
    let error = error.blame(tensor);
    match site {
        Some(site) => error.label(site.focus(), Role::Note, format!("put on {device} here")),
        None => error,
    }
}
