"""`osseo status`: how far a campaign has come."""

from osseo.campaign.runtime.status import Status, status

__all__ = ["Status", "status"]
