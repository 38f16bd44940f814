"""The latest message of one source, and whether it is new, recent and usable."""

import math

from rclpy.time import Time


class Inbox:
    def __init__(self, name: str, timeout: float, required: bool) -> None:
        self.name, self.required, self._timeout = name, required, timeout
        self.message, self.is_new = None, False
        self.objection = ""  # to the message, if it was set aside
        self._stamp = Time()

    def put(self, message, now: Time) -> None:
        """A repeated or overtaken message is dropped. So that one stamp far ahead blocks nothing, any may follow it."""
        stamp = Time.from_msg(message.header.stamp, now.clock_type) if hasattr(message, "header") else now
        if self.message is None or stamp > self._stamp or (stamp != self._stamp and self._stamp > now):
            self.message, self._stamp, self.is_new, self.objection = message, stamp, True, ""

    def age(self, now: Time) -> float:
        return (now - self._stamp).nanoseconds / 1e9 if self.message is not None else math.inf

    def complaint(self, now: Time) -> str:
        """Why the message cannot be used, or nothing."""
        age = self.age(now)
        if self.message is None:
            return "no message yet"
        if age > self._timeout:
            return f"its stamp is {age:.3g} s old"
        if -age > self._timeout:
            return f"its stamp is {-age:.3g} s ahead; do the clocks, and use_sim_time, agree?"
        return self.objection
