//! The arguments of `doctor`.

use clap::Args;
use zheap_host::Ids;
use zheap_operate::advice::doctor::{Mask, Mode, Policy};

#[derive(Args)]
pub struct Doctor {
    /// The systemd unit that should run the server [default: that of its Debian cluster, or the
    /// one that it runs in]
    #[arg(long, value_name = "NAME", value_parser = unit)]
    pub unit: Option<String>,

    /// Expect memory interleaved over these nodes, whatever the unit says: all, or 0-3,6
    #[arg(long, value_name = "NODES", value_parser = nodes)]
    interleave: Option<Mask>,

    /// Expect memory bound to these nodes, whatever the unit says
    #[arg(long, value_name = "NODES", value_parser = nodes, conflicts_with = "interleave")]
    bind: Option<Mask>,
}

impl Doctor {
    pub fn policy(&self) -> Option<Policy> {
        let policy = |mode, mask: &Option<Mask>| mask.clone().map(|mask| Policy { mode, mask });
        policy(Mode::Interleave, &self.interleave).or(policy(Mode::Bind, &self.bind))
    }
}

fn nodes(text: &str) -> Result<Mask, &'static str> {
    match text.trim().parse::<Ids>() {
        Ok(nodes) if !nodes.is_empty() => Ok(Mask::Only(nodes)),
        _ if text.trim().eq_ignore_ascii_case("all") => Ok(Mask::All),
        _ => Err("expected all, or node numbers such as 0-3,6"),
    }
}

/// systemctl would take a pattern for several units.
fn unit(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || ":-_.@\\".contains(c);
    if text.is_empty() || !text.chars().all(is_allowed) {
        return Err("expected one unit's name, such as postgresql@15-main");
    }
    Ok(text.to_owned())
}
