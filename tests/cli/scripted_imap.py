"""An in-memory IMAP server whose responses a test can override to simulate provider quirks."""

import re
import socket
import time

from tcp_proxy import run_in_background


class ScriptedImap:
    def __init__(self, capabilities="IMAP4rev1 AUTH=PLAIN MOVE"):
        self.capabilities = capabilities
        self.greeting = b"* OK ready\r\n"
        self.folders, self.attributes, self.next_uid = {}, {}, {}
        self.commands = []
        # (pattern, handler) pairs. handler(match) returns a response, or None for the default.
        # A response is bytes or an iterable of chunks. "TAG" is replaced by the command's tag.
        self.overrides = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        run_in_background(self.accept_connections)

    def add_messages(self, folder, messages=(), attributes="", age_seconds=0):
        self.attributes.setdefault(folder, attributes)
        folder_messages = self.folders.setdefault(folder, {})
        for message in messages:
            folder_messages[self.next_uid.setdefault(folder, 1)] = (
                message,
                time.time() - age_seconds,
            )
            self.next_uid[folder] += 1

    def accept_connections(self):
        while True:
            run_in_background(self.serve_connection, self.listener.accept()[0])

    def serve_connection(self, connection):
        with connection, connection.makefile("rb") as lines:
            connection.sendall(self.greeting)
            for line in lines:
                tag, _, command = line.decode().rstrip("\r\n").partition(" ")
                while re.search(r"^AUTHENTICATE \S+$|\{\d+\}$", command):
                    connection.sendall(b"+\r\n")
                    command += " " + lines.readline().decode().rstrip("\r\n")
                self.commands.append(command)
                response = self.build_response(command)
                for chunk in [response] if isinstance(response, bytes) else response:
                    connection.sendall(chunk.replace(b"TAG ", tag.encode() + b" "))
                    if chunk.startswith(b"* BYE"):
                        return

    def build_response(self, command):
        for pattern, handler in self.overrides:
            if (match := re.search(pattern, command)) and (response := handler(match)) is not None:
                return response
        return self.build_default_response(command) + b"TAG OK done\r\n"

    def resolve_uid_set(self, uid_set):
        folder_messages = self.folders[self.selected_folder]
        ranges = [
            [
                int(bound)
                for bound in part.replace("*", str(max(folder_messages, default=0))).split(":")
            ]
            for part in uid_set.split(",")
        ]
        return [
            uid
            for uid in folder_messages
            if any(min(bounds) <= uid <= max(bounds) for bounds in ranges)
        ]

    def build_fetch_response(self, uids, include_body):
        response = b""
        for uid in uids:
            message, arrival_time = self.folders[self.selected_folder][uid]
            date = time.strftime("%e-%b-%Y %T +0000", time.gmtime(arrival_time)).encode()
            body = b'BODY[]<0> {%d}\r\n%s INTERNALDATE "%s"' % (len(message), message, date)
            response += b"* 1 FETCH (%s UID %d)\r\n" % (body if include_body else b"FLAGS ()", uid)
        return response

    def build_default_response(self, command):
        tokens = command.removeprefix("UID ").split()
        name = (re.findall(r'"(.*)"', command) or [""])[0]
        name = next(
            (folder_name for folder_name in self.folders if folder_name.lower() == name.lower()),
            None,
        )
        uid_count, next_uid = len(self.folders.get(name, ())), self.next_uid.get(name, 1)
        text = ""
        if tokens[0] == "CAPABILITY":
            text = f"* CAPABILITY {self.capabilities}\r\n"
        elif tokens[0] == "LIST":
            for folder, attributes in self.attributes.items():
                text += f'* LIST ({attributes}) "/" {{{len(folder.encode())}}}\r\n{folder}\r\n'
        elif tokens[0] == "STATUS":
            text = f'* STATUS "{name}" (MESSAGES {uid_count} UIDNEXT {next_uid} UIDVALIDITY 7) \r\n'
        elif tokens[0] in ("EXAMINE", "SELECT"):
            self.selected_folder = name
            text = f"* {uid_count} EXISTS\r\n"
            text += f"* OK [UIDVALIDITY 7]\r\n* OK [UIDNEXT {next_uid}] next\r\n"
        elif tokens[0] == "FETCH":
            return self.build_fetch_response(self.resolve_uid_set(tokens[1]), "BODY" in command)
        elif tokens[0] == "MOVE":
            moved = [
                self.folders[self.selected_folder].pop(uid)[0]
                for uid in self.resolve_uid_set(tokens[1])
            ]
            self.add_messages(name, moved)
            text = "* 1 EXPUNGE\r\n" * len(moved)
        return text.encode()
