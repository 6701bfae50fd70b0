"""`osseo.status`: how far a campaign has come. The report needs this too, so its code lies in `runtime`."""

from osseo.campaign.runtime.status import Status, status

__all__ = ["Status", "status"]
