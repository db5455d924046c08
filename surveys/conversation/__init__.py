"""What the study says to a volunteer, and what each of their actions changes. There is no I/O here.

Start at states.py for the state machine, and at turns.py for the entry point.
"""
