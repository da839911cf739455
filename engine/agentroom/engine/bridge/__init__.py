"""The bridge: takes messages in, and delivers them under the guards."""
